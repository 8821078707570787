package frame

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"golang.org/x/net/bpf"
	"pgregory.net/rapid"
)

var nextHop = [6]byte{2, 0, 0, 0, 0, 9}

func drawStream(t *rapid.T) *Stream {
	addrLen := rapid.SampledFrom([]int{4, 16}).Draw(t, "address length")
	addr := func() netip.Addr {
		b := rapid.SliceOfN(rapid.Byte(), addrLen, addrLen).Draw(t, "address")
		b[0] |= 0x20 // not IPv4-mapped
		a, _ := netip.AddrFromSlice(b)
		return a
	}
	shape, err := NewShape(Spec{
		Source: addr(),
		VLAN:   rapid.SampledFrom([]uint16{0, 7}).Draw(t, "VLAN"),
		TTL:    rapid.Uint8Min(2).Draw(t, "TTL"),
		Sizes:  rapid.SliceOfN(rapid.IntRange(0, 300), 1, 3).Draw(t, "sizes"),
		Flows:  rapid.IntRange(1, MaxFlows).Draw(t, "flows"),
		PTP:    rapid.Bool().Draw(t, "PTP"),
	})
	if err != nil {
		t.Fatal(err)
	}
	targets := []Target{NewTarget(addr(), nextHop), NewTarget(addr(), nextHop)}
	return shape.Stream(Run(rapid.Uint16().Draw(t, "run")), rapid.Uint8().Draw(t, "stream"), targets, 1)
}

// forwarded returns frame seq as a router would pass it on, with gopacket's checksums.
func forwarded(t *rapid.T, s *Stream, seq uint64) []byte {
	buf := make([]byte, s.MaxLen())
	p := gopacket.NewPacket(buf[:s.Write(buf, seq)], layers.LayerTypeEthernet, gopacket.Default)
	eth := &layers.Ethernet{SrcMAC: make([]byte, 6), DstMAC: nextHop[:]}
	switch ip := p.NetworkLayer().(type) {
	case *layers.IPv4:
		eth.EthernetType = layers.EthernetTypeIPv4
		ip.TTL--
	case *layers.IPv6:
		eth.EthernetType = layers.EthernetTypeIPv6
		ip.HopLimit--
	}
	if addr, _ := s.Target(seq); !slices.Equal(addr.AsSlice(), p.NetworkLayer().NetworkFlow().Dst().Raw()) {
		t.Fatalf("frame for %s:\n%s", addr, p)
	}

	udp := p.TransportLayer().(*layers.UDP)
	if err := udp.SetNetworkLayerForChecksum(p.NetworkLayer()); err != nil {
		t.Fatal(err)
	}
	out := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(out, gopacket.SerializeOptions{ComputeChecksums: true},
		eth, p.NetworkLayer().(gopacket.SerializableLayer), udp, gopacket.Payload(udp.Payload)); err != nil {
		t.Fatal(err)
	}
	if udp.Checksum == 0 {
		t.Skip("gopacket does not turn a checksum of zero into 0xffff")
	}
	return out.Bytes()
}

func TestForwardedFrameIsIntactAndAnyFlippedBitShows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, seq := drawStream(t), rapid.Uint64Max(MaxFrames-1).Draw(t, "seq")
		got := forwarded(t, s, seq)
		if v := s.Check(got, 0, seq+1); v != (Verdict{Kind: Intact, Seq: seq}) {
			t.Fatalf("%+v", v)
		}
		if v := s.Check(got, 0, seq); v.Kind != Corrupted {
			t.Fatalf("a frame that was never sent: %+v", v)
		}

		length := s.Write(s.scratch, seq) - (s.ip - ethernetLen)
		for n := range length {
			if s.Check(got[:n], 0, MaxFrames).Kind == Intact {
				t.Fatalf("cut to %d bytes, it passes", n)
			}
			bit := byte(1) << (n % 8)
			got[n] ^= bit
			v := s.Check(got, 0, MaxFrames)
			if sourceMAC := n >= 6 && n < 12; !sourceMAC && v.Kind == Intact && !v.WrongNextHop && !v.TTLUnchanged {
				t.Fatalf("with byte %d changed, it passes", n)
			}
			got[n] ^= bit
		}
	})
}

func TestUDPChecksumIsNeverZero(t *testing.T) {
	shape, err := NewShape(Spec{Source: netip.MustParseAddr("2001:2::2"), Sizes: []int{0}, Flows: 1})
	if err != nil {
		t.Fatal(err)
	}
	s := shape.Stream(1, 0, []Target{{}}, 0)
	for seq := range uint64(1 << 16) { // which gives every sum once
		if s.Write(s.scratch, seq); [2]byte(s.scratch[s.udp+udpChecksum:]) == [2]byte{} {
			t.Fatalf("frame %d has no checksum", seq)
		}
	}
}

func TestFilterSortsFrames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, other := drawStream(t), drawStream(t)
		if s.spec.PTP || other.spec.PTP || s.id == other.id {
			return // PTP probes arrive among the foreign frames, and Check tells them apart
		}
		passes := func(foreign bool, frame []byte) bool {
			vm, err := bpf.NewVM(s.Filter(foreign))
			if err != nil {
				t.Fatal(err)
			}
			n, err := vm.Run(frame)
			return err == nil && n > 0
		}
		for _, foreign := range []bool{false, true} {
			got := []bool{
				passes(foreign, forwarded(t, s, MaxFrames-1)), passes(foreign, forwarded(t, other, 0)),
				passes(foreign, make([]byte, 42)), passes(foreign, make([]byte, 100)),
			}
			if want := []bool{true, false, foreign, foreign}; !slices.Equal(got, want) {
				t.Fatalf("own, other stream's, short and long foreign frames pass: %v, want %v", got, want)
			}
		}
	})
}
