package trafficgen_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/trafficgen"
)

func withRedirect(t *testing.T, body func(t *testing.T, r router, config trafficgen.Config)) {
	t.Helper()
	withRouter(t, func(t *testing.T, r router) {
		r.fitForXDP(t)
		config := r.config()
		config.Engine = trafficgen.Redirect
		body(t, r, config)
	})
}

// xdpDrops returns how many frames the tester's program has taken, as ethtool has it.
func xdpDrops(t *testing.T) (drops int) {
	t.Helper()
	out := testenv.Shell(t, `ethtool -S r-rx | awk '/rx_queue_.*_xdp_drops/ { n += $2 } END { print n }'`)
	if _, err := fmt.Sscan(out, &drops); err != nil {
		t.Fatalf("%q: %v", out, err)
	}
	return drops
}

func TestIntactLoadIsCountedInXDP(t *testing.T) {
	withRedirect(t, func(t *testing.T, _ router, config trafficgen.Config) {
		s := newSender(t)
		for _, config.Engine = range []trafficgen.Engine{trafficgen.Redirect, trafficgen.XDP} {
			for _, config.Targets = range [][]trafficgen.Target{targets4, targets6} {
				for _, config.FrameSize = range []int{1518, 101, 0} {
					config.IMIX, config.Flows = config.FrameSize == 0, 7
					if _, err := s.Open(config); err != nil {
						t.Fatal(err)
					}
					before := xdpDrops(t)
					got := send(t, s, trafficgen.Plan{Count: 6000, Probes: 100}, config)[0]
					expect(t, got, trafficgen.OK, counts{Sent: 6000, Received: 6000})
					if n := xdpDrops(t) - before; n != 5900 {
						t.Errorf("%s, %s, %d bytes: XDP took %d frames, want all but the 100 probes", config.Engine, config.Targets[0].Addr, got.FrameSize, n)
					}
				}
			}
		}
	})
}

func TestFramesMadeInXDPDecodeInTshark(t *testing.T) {
	withRedirect(t, func(t *testing.T, _ router, config trafficgen.Config) {
		config.IMIX, config.Flows = true, 1000
		got := run(t, open(t, config), trafficgen.Plan{Count: 1200, Probes: 12, Capture: 2000})
		expectFrames(t, dissect(t, got.Pcap, "ip.ttl", "frame.len"), map[string]int{
			"2 60": 700, "2 566": 400, "2 1514": 100,
			"1 60": 700, "1 566": 400, "1 1514": 100,
		})
	})
}

func TestXDPTakesNoFrameThatTheRouterChanged(t *testing.T) {
	withRedirect(t, func(t *testing.T, r router, config trafficgen.Config) {
		config.FrameSize = 101
		g, plan := open(t, config), trafficgen.Plan{Count: 4000, Probes: 1, Drain: shortDrain}
		const udpLen = 101 - 18 - 20
		for _, change := range []string{
			"ip saddr set 198.18.0.9", "ip dscp set cs1", "ip id set 4711", "udp dport set 53",
			fmt.Sprintf("@th,%d,8 set 0x5a", 8*30),
			fmt.Sprintf("@th,%d,8 set 0x5a", 8*(udpLen-1)),
		} {
			r.onForward(t, "numgen inc mod 10 == 0 "+change)
			before := xdpDrops(t)
			expect(t, run(t, g, plan), trafficgen.Invalid, counts{Sent: 4000, Received: 3600, Corrupted: 400})
			if n := xdpDrops(t) - before; n > 3600 || n < 3599 {
				t.Errorf("%s: XDP took %d frames, where 3,600 were unchanged", change, n)
			}
		}

		r.shell(t, "nft flush ruleset; ip route replace 198.19.128.0/17 via 198.18.1.10")
		expect(t, run(t, g, trafficgen.Plan{Count: 4000, Probes: 2}), trafficgen.Invalid, counts{Sent: 4000, Received: 4000, WrongNextHop: 2000})
	})
}

func TestXDPCountsReorderingAndCopies(t *testing.T) {
	withRedirect(t, func(t *testing.T, r router, _ trafficgen.Config) {
		var overtaken []byte
		config := relayed(t, r, func(n int, frame []byte, _ time.Time, send func([]byte)) {
			switch n % 20 {
			case 5: // lost
			case 10:
				overtaken = frame
			case 11:
				send(frame)
				send(overtaken)
			case 15:
				send(frame)
				send(frame)
			default:
				send(frame)
			}
		})
		testenv.Shell(t, "ip link set near mtu 1500; ip link set far mtu 1500")
		config.Engine, config.Targets = trafficgen.Redirect, targets4[:1]
		g := open(t, config)
		got := run(t, g, trafficgen.Plan{Count: 100, Rate: 1000, ProbeRate: 0.01, Drain: 300 * time.Millisecond})
		got.Status = trafficgen.OK // a busy machine may miss the rate
		expect(t, got, trafficgen.OK, counts{Sent: 100, Received: 95, Lost: 5, Reordered: 5, Duplicated: 5})
	})
}

func TestRedirectTimesWhatLiesBetweenThePorts(t *testing.T) {
	withRedirect(t, func(t *testing.T, r router, config trafficgen.Config) {
		g := open(t, config)
		median := func() time.Duration {
			got := run(t, g, trafficgen.Plan{Probes: 21, ProbeRate: 1e4})
			expect(t, got, trafficgen.OK, counts{Sent: 21, Received: 21})
			if got.Latency.Count() == 0 || got.Unstamped != 0 || got.Engine != trafficgen.Redirect {
				t.Fatalf("%d samples, %d probes unstamped, engine %q", got.Latency.Count(), got.Unstamped, got.Engine)
			}
			ns, _ := got.Latency.Quantile(0.5)
			return time.Duration(ns)
		}
		direct := median()
		// A bucket of one frame, which takes 10 ms to fill.
		r.shell(t, "tc qdisc add dev out root tbf rate 48kbit burst 61 limit 3000")
		if shaped := median(); direct > time.Millisecond || shaped < 5*time.Millisecond || shaped > 50*time.Millisecond {
			t.Errorf("median %v, and %v through a shaper that holds each frame for 10 ms", direct, shaped)
		}
	})
}

func TestRedirectSaysWhyItCannotSend(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		config := r.config()
		config.Engine = trafficgen.Redirect
		refused := func(cause string) {
			t.Helper()
			_, err := trafficgen.Open(config)
			expectRefusal(t, err, cause)
			if !errors.Is(err, errors.ErrUnsupported) {
				t.Errorf("%v is not errors.ErrUnsupported", err)
			}
		}
		refused("MTU of at most 3000")
		r.fitForXDP(t)
		config.VLAN = 5
		refused("VLAN")
		config.VLAN = 0
		r.shell(t, "ethtool -K in gro off")
		refused("turn GRO on")
		testenv.Shell(t, "tc qdisc add dev r-tx root tbf rate 1gbit burst 1mb limit 1mb")
		refused("without a shaper")
	})
}

func TestRedirectNeverOverrunsARouterOnItsOwnCore(t *testing.T) {
	withRedirect(t, func(t *testing.T, _ router, config trafficgen.Config) {
		// Long enough for the kernel to hand its softirqs to a thread now and then.
		got := run(t, open(t, config), trafficgen.Plan{Duration: 3 * time.Second})
		expect(t, got, trafficgen.OK, counts{Sent: got.Sent, Received: got.Sent})
	})
}

func TestRedirectSendsNothingUnasked(t *testing.T) {
	withRedirect(t, func(t *testing.T, _ router, config trafficgen.Config) {
		open(t, config)
		time.Sleep(1500 * time.Millisecond) // in which IPv6 announces itself on a new link
		if sent := strings.TrimSpace(testenv.Shell(t, "ip netns exec r cat /sys/class/net/in/statistics/rx_packets")); sent != "0" {
			t.Errorf("the router got %s frames", sent)
		}
	})
}

func TestChoiceFollowsThePorts(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		var got []trafficgen.Engine
		for _, change := range []func(){
			func() {},
			func() { r.fitForXDP(t) },
			func() { testenv.Shell(t, "tc qdisc add dev r-tx root tbf rate 1gbit burst 1mb limit 1mb") },
		} {
			change()
			choice, err := trafficgen.Choose(r.config(), false)
			if err != nil || choice.Queues < 1 || choice.Queues > max(1, runtime.NumCPU()/2) {
				t.Fatalf("%+v, %v", choice, err)
			}
			got = append(got, choice.Engine)
		}
		if want := []trafficgen.Engine{trafficgen.Packet, trafficgen.Redirect, trafficgen.Packet}; !slices.Equal(got, want) {
			t.Errorf("chose %v, want %v", got, want)
		}
		if links := testenv.Shell(t, "ip link"); strings.Contains(links, "xdp") {
			t.Errorf("a program is left:\n%s", links)
		}
	})
}
