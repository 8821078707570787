package trafficgen_test

import (
	"fmt"
	"net/netip"
	"runtime"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/trafficgen"
)

var (
	gateway = trafficgen.MAC{2, 0, 0, 0, 0, 1}
	hopA    = trafficgen.MAC{2, 0, 0, 0, 1, 0xa}
	hopB    = trafficgen.MAC{2, 0, 0, 0, 1, 0xb}

	targets4 = []trafficgen.Target{
		{Addr: netip.MustParseAddr("198.19.0.1"), NextHop: hopA},
		{Addr: netip.MustParseAddr("198.19.200.1"), NextHop: hopB},
	}
	targets6 = []trafficgen.Target{
		{Addr: netip.MustParseAddr("2001:2:0:a::1"), NextHop: hopA},
		{Addr: netip.MustParseAddr("2001:2:0:b::1"), NextHop: hopB},
	}
)

// shortDrain serves where frames are lost on purpose: veth forwards within the send call.
const shortDrain = 50 * time.Millisecond

// A router is a namespace that forwards from its port "in" to its port "out".
// The tester's ends of the two are NAME-tx and NAME-rx.
type router string

func newRouter(t *testing.T, name string) router {
	t.Helper()
	testenv.Shell(t, fmt.Sprintf(`
		echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6
		ip netns add %[1]s
		ip link add %[1]s-tx mtu 9000 up type veth peer name in mtu 9000 address %[2]s netns %[1]s
		ip link add %[1]s-rx mtu 9000 up type veth peer name out mtu 9000 netns %[1]s`, name, gateway))
	r := router(name)
	r.shell(t, fmt.Sprintf(`
		echo 1 > /proc/sys/net/ipv4/ip_forward
		echo 1 > /proc/sys/net/ipv6/conf/all/forwarding
		ip -batch - <<-END
		link set in addrgenmode none
		link set out addrgenmode none
		link set in up
		link set out up
		address add 198.18.0.1/24 dev in
		address add 198.18.1.1/24 dev out
		address add 2001:2:0:1::1/64 dev out nodad
		neighbour add 198.18.1.10 lladdr %[1]s dev out
		neighbour add 198.18.1.11 lladdr %[2]s dev out
		neighbour add 2001:2:0:1::a lladdr %[1]s dev out
		neighbour add 2001:2:0:1::b lladdr %[2]s dev out
		route add 198.19.0.0/16 via 198.18.1.10
		route add 198.19.128.0/17 via 198.18.1.11
		route add 2001:2:0:a::/64 via 2001:2:0:1::a
		route add 2001:2:0:b::/64 via 2001:2:0:1::b
		END
		for port in in out; do
			for try in $(seq 300); do ip link show $port | grep -q 'state UP' && break; sleep 0.01; done
		done`, hopA, hopB))
	return r
}

func (r router) shell(t *testing.T, script string) {
	t.Helper()
	testenv.Shell(t, fmt.Sprintf("ip netns exec %s sh -e <<'SCRIPT'\n%s\nSCRIPT", r, script))
}

// fitForXDP gives the links an MTU that XDP can have, and has the router take frames from it.
func (r router) fitForXDP(t *testing.T) {
	t.Helper()
	testenv.NeedPrograms(t, "ethtool")
	testenv.Shell(t, fmt.Sprintf("ip link set %[1]s-tx mtu 1500; ip link set %[1]s-rx mtu 1500", r))
	r.shell(t, "for port in in out; do ip link set $port mtu 1500; ethtool -K $port gro on; done")
}

// onForward gives the router one nftables chain for each rule, in that order.
func (r router) onForward(t *testing.T, rules ...string) {
	t.Helper()
	testenv.NeedPrograms(t, "nft")
	script := "nft flush ruleset; nft add table ip test\n"
	for i, rule := range rules {
		script += fmt.Sprintf("nft 'add chain ip test c%d { type filter hook forward priority %[1]d; %s; }'\n", i, rule)
	}
	r.shell(t, script)
}

// newCable makes a veth pair, and returns the config that sends from its end "near" to its end "far".
func newCable(t *testing.T) trafficgen.Config {
	t.Helper()
	testenv.Shell(t, `
		ip link add near mtu 9000 numtxqueues 2 numrxqueues 2 up type veth peer name far mtu 9000 numtxqueues 2 numrxqueues 2
		ip link set far up`)
	return trafficgen.Config{TX: "near", RX: "far", Gateway: gateway, Targets: []trafficgen.Target{{Addr: targets4[0].Addr}}}
}

func newCableForXDP(t *testing.T) trafficgen.Config {
	t.Helper()
	config := newCable(t)
	testenv.Shell(t, "ip link set near mtu 1500; ip link set far mtu 1500; ethtool -K far gro on")
	return config
}

func needTwoCPUs(t *testing.T) {
	t.Helper()
	if runtime.NumCPU() < 2 {
		testenv.Lacking(t, "two CPUs")
	}
}

func (r router) config() trafficgen.Config {
	return trafficgen.Config{TX: string(r) + "-tx", RX: string(r) + "-rx", Gateway: gateway, Targets: targets4}
}

// withRouter runs body in private namespaces that hold one router, named r.
func withRouter(t *testing.T, body func(t *testing.T, r router)) {
	t.Helper()
	t.Parallel()
	testenv.Isolate(t, func(t *testing.T) { body(t, newRouter(t, "r")) })
}

func open(t *testing.T, config trafficgen.Config) *trafficgen.Generator {
	t.Helper()
	g, err := trafficgen.Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := g.Close(); err != nil {
			t.Error(err)
		}
	})
	return g
}

func run(t *testing.T, g *trafficgen.Generator, plan trafficgen.Plan) trafficgen.Result {
	t.Helper()
	r, err := g.Run(t.Context(), plan)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// counts are the figures of a Result that a test can know exactly.
type counts struct {
	Sent, Received, Lost, Duplicated, Reordered, Corrupted, TesterDrops, WrongNextHop, TTLUnchanged uint64
}

func expect(t *testing.T, r trafficgen.Result, status trafficgen.Status, want counts) {
	t.Helper()
	got := counts{r.Sent, r.Received, r.Lost, r.Duplicated, r.Reordered, r.Corrupted, r.TesterDrops, r.WrongNextHop, r.TTLUnchanged}
	if r.Status != status || got != want {
		t.Errorf("got  %s %+v (%s)\nwant %s %+v", r.Status, got, r.Reason, status, want)
	}
}
