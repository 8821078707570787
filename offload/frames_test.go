package offload

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/guest"
	"github.com/fwdbench/fwdbench/internal/lpm/lpmtest"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// The tester's ports share the router's namespace here. Its stack ignores the
// frames that come back, as they are not for its MAC.
const benchCabling = `
	ip link add name in type veth peer name t0
	ip link add out type veth peer name t1
	for port in t0 t1; do echo 1 > /proc/sys/net/ipv6/conf/$port/disable_ipv6; ip link set $port up; done`

// A frameBench compares what a router sends, byte for byte, with what it should.
type frameBench struct {
	*Router
	t          *testing.T
	tx, rx     int
	to, egress net.HardwareAddr
	ttl        uint8
}

func openFrameBench(t *testing.T, ports Ports) *frameBench {
	t.Helper()
	ports.MTU = 1500
	r, err := Open(ports)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	farEnd := map[string]string{"in": "t0", "out": "t1"}
	// A veth takes redirected XDP frames only while it runs NAPI.
	if err := r.editor.SetFeature(farEnd[ports.Egress], "rx-gro", true); err != nil {
		t.Fatal(err)
	}
	return &frameBench{
		Router: r, t: t, tx: packetSocket(t, "t0", 0), rx: packetSocket(t, farEnd[ports.Egress], unix.ETH_P_ALL<<8),
		to: portByName(t, ports.Ingress).HardwareAddr, egress: portByName(t, ports.Egress).HardwareAddr, ttl: 2,
	}
}

func portByName(t *testing.T, name string) *net.Interface {
	port, err := net.InterfaceByName(name)
	if err != nil {
		t.Fatal(err)
	}
	return port
}

func packetSocket(t *testing.T, port string, protocol uint16) int {
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		t.Cleanup(func() { unix.Close(fd) })
		err = unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_AUXDATA, 1)
	}
	if err == nil {
		err = unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1)
	}
	if err == nil {
		err = unix.Bind(fd, &unix.SockaddrLinklayer{Ifindex: portByName(t, port).Index, Protocol: protocol})
	}
	if err != nil {
		t.Fatal(err)
	}
	return fd
}

func (b *frameBench) frame(dstMAC, srcMAC net.HardwareAddr, vlan int, dst netip.Addr, ttl uint8) []byte {
	const experimental = 253
	eth := &layers.Ethernet{DstMAC: dstMAC, SrcMAC: srcMAC, EthernetType: layers.EthernetTypeIPv4}
	var ip gopacket.SerializableLayer = &layers.IPv4{Version: 4, TTL: ttl, Protocol: experimental, SrcIP: net.ParseIP("198.18.0.2"), DstIP: dst.AsSlice()}
	if dst.Is6() {
		eth.EthernetType = layers.EthernetTypeIPv6
		ip = &layers.IPv6{Version: 6, HopLimit: ttl, NextHeader: experimental, SrcIP: net.ParseIP("2001:2::2"), DstIP: dst.AsSlice()}
	}
	all := []gopacket.SerializableLayer{eth, ip, make(gopacket.Payload, 32)}
	if vlan != 0 {
		all = slices.Insert(all, 1, gopacket.SerializableLayer(&layers.Dot1Q{VLANIdentifier: uint16(vlan), Type: eth.EthernetType}))
		eth.EthernetType = layers.EthernetTypeDot1Q
	}
	buf := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(buf, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, all...); err != nil {
		b.t.Fatal(err)
	}
	return buf.Bytes()
}

// receive returns the next unicast frame as it was on the wire, or nil after the timeout.
func (b *frameBench) receive(milliseconds int) []byte {
	frame, control := make([]byte, 256), make([]byte, 64)
	for {
		n, _, _, _, err := unix.Recvmsg(b.rx, frame, control, unix.MSG_DONTWAIT)
		if err == unix.EAGAIN {
			if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(b.rx), Events: unix.POLLIN}}, milliseconds); ready == 0 {
				return nil
			}
			continue
		}
		if err != nil {
			b.t.Fatal(err)
		}
		if frame[0]&1 != 0 {
			continue
		}
		aux := control[unix.CmsgLen(0):] // struct tpacket_auxdata
		if binary.NativeEndian.Uint32(aux)&unix.TP_STATUS_VLAN_VALID == 0 {
			return frame[:n]
		}
		return slices.Insert(frame[:n], 12, binary.BigEndian.AppendUint16([]byte{0x81, 0}, binary.NativeEndian.Uint16(aux[16:]))...)
	}
}

// expect sends a frame to each address. Exactly those that the table has a route
// for must come back, routed. It returns how many that is.
func (b *frameBench) expect(table *routes.Table, probes []netip.Addr) (returned int64) {
	b.t.Helper()
	matcher := routes.NewMatcher(table)
	for batch := range slices.Chunk(probes, 32) {
		var want [][]byte
		for _, dst := range batch {
			if route, ok := matcher.Match(dst); ok {
				hop := NextHopMAC(route)
				want = append(want, b.frame(hop[:], b.egress, b.ports.EgressVLAN, dst, b.ttl-1))
			}
			if _, err := unix.Write(b.tx, b.frame(b.to, net.HardwareAddr{2, 0, 0, 0, 0, 2}, b.ports.IngressVLAN, dst, b.ttl)); err != nil {
				b.t.Fatal(err)
			}
		}
		for ; len(want) > 0; returned++ {
			got := b.receive(5000)
			i := slices.IndexFunc(want, func(w []byte) bool { return slices.Equal(w, got) })
			if i < 0 {
				b.t.Fatalf("got frame %x\nwant one like %x", got, want[0])
			}
			want = slices.Delete(want, i, i+1)
		}
	}
	if got := b.receive(50); got != nil {
		b.t.Fatalf("a frame came back that should not: %x", got)
	}
	return returned
}

// forwardBy has the evidence judged too.
func (b *frameBench) forwardBy(name string, table *routes.Table, probes []netip.Addr) {
	b.t.Helper()
	p := path(b.t, b.Router, name)
	b.must(p.Activate(b.t.Context()))
	before, err := p.Counters()
	b.must(err)
	evidence := Evidence{Sent: int64(len(probes)), Returned: b.expect(table, probes)}
	after, err := p.Counters()
	b.must(err)
	evidence.Counters = after.Since(before)
	_, kind, _ := b.lookUp(name)
	if _, err := kind.Judge(name, evidence); err != nil || evidence.KernelForwarded+evidence.XDPRedirected+evidence.TCRedirected != evidence.Returned {
		b.t.Errorf("%+v: %v", evidence, err)
	}
	b.must(p.Deactivate(b.t.Context()))
	b.t.Logf("%s agreed on %d probes, of which %d had no route", name, evidence.Sent, evidence.Sent-evidence.Returned)
}

func (b *frameBench) program(name string, table *routes.Table) Installed {
	b.t.Helper()
	installed, err := path(b.t, b.Router, name).Program(b.t.Context(), table)
	b.must(err)
	for _, family := range b.families() {
		if installed.Routes[family] != table.Len(family) {
			b.t.Fatalf("%s holds %d %s routes of %d", name, installed.Routes[family], family, table.Len(family))
		}
	}
	b.t.Logf("%s took %v for %v: %d rules, %d bytes", name, installed.Took, installed.Routes, installed.Entries, installed.Bytes)
	return installed
}

// leavesToTheKernel checks that a path does not route what no router may.
func (b *frameBench) leavesToTheKernel(name string, probes []netip.Addr) {
	b.t.Helper()
	p, none := path(b.t, b.Router, name), routes.New()
	b.must(p.Activate(b.t.Context()))
	expiring, foreign := *b, *b
	foreign.to = net.HardwareAddr{2, 0, 0, 0, 0, 99}
	foreign.expect(none, probes)
	for expiring.ttl = range 2 {
		expiring.expect(none, probes)
	}
	b.must(p.Deactivate(b.t.Context()))
	b.expect(none, probes)
}

func (b *frameBench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func prefixesOf(table *routes.Table) []netip.Prefix {
	return slices.AppendSeq(slices.Collect(table.All(routes.IPv4)), table.All(routes.IPv6))
}

func edgesOf(table *routes.Table) (probes []netip.Addr) {
	for _, prefix := range prefixesOf(table) {
		probes = append(probes, lpmtest.Edges(prefix)...)
	}
	return probes
}

// ladder nests prefixes of every length from /8 down to single hosts.
func ladder() (prefixes []netip.Prefix) {
	for _, host := range []netip.Addr{netip.MustParseAddr("100.90.165.90"), netip.MustParseAddr("2a5a:a55a:1234:5678:9abc:def0:5aa5:a55a")} {
		for length := 8; length <= host.BitLen(); length++ {
			prefixes = append(prefixes, netip.PrefixFrom(host, length))
		}
	}
	return prefixes
}

const realView = "tables/ris-as3333-20260511.txt.gz"

// withNestedRoutes gives a guest n routes of the real view, or of a synthetic one
// where that is absent, to be read by nestedRoutes. They are runs of neighbours,
// which nest as a sample would not.
func withNestedRoutes(t *testing.T, m guest.Machine, n int) guest.Machine {
	if os.Getenv("NESTED_ROUTES") != "" || testenv.SkipsVerySlow() { // in the guest, or there will be none
		return m
	}
	spec := filepath.Join(testenv.Root(), "..", "shared", "data", realView)
	if _, err := os.Stat(spec); err != nil {
		spec = "synthetic:full-view"
	}
	view, _, err := routes.Open(spec, 1)
	if err != nil {
		t.Fatal(err)
	}
	const run = 50
	var text strings.Builder
	for _, family := range []routes.Family{routes.IPv4, routes.IPv6} {
		for i := range n / 2 {
			fmt.Fprintln(&text, view.At(family, view.Len(family)/(n/2)*(i-i%run)+i%run))
		}
	}
	file := filepath.Join(t.TempDir(), "routes")
	if err := os.WriteFile(file, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	m.Files, m.Cmdline = append(slices.Clip(m.Files), file), m.Cmdline+" NESTED_ROUTES="+file
	return m
}

func nestedRoutes(t *testing.T) *routes.Table {
	table, _, err := routes.Open(os.Getenv("NESTED_ROUTES"), 1)
	if err != nil {
		t.Fatal(err)
	}
	table, _ = routes.New(append(prefixesOf(table), ladder()...)...).Routable()
	return table
}
