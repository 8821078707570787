package trafficgen_test

import (
	"errors"
	"net/netip"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/trafficgen"
)

func send(t *testing.T, s *trafficgen.Sender, plan trafficgen.Plan, streams ...trafficgen.Config) []trafficgen.Result {
	t.Helper()
	results, err := s.Send(t.Context(), trafficgen.Workload{Streams: streams, Plan: plan})
	if err != nil || len(results) != len(streams) {
		t.Fatalf("%d results for %d streams: %v", len(results), len(streams), err)
	}
	return results
}

func newSender(t *testing.T) *trafficgen.Sender {
	s := new(trafficgen.Sender)
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func TestBothDirectionsAtOnce(t *testing.T) {
	needTwoCPUs(t)
	withEachEngine(t, func(t *testing.T, r router, forward trafficgen.Config) {
		r.shell(t, `
			ip link set out address 02:00:00:00:00:02
			ip neighbour replace 198.18.1.10 lladdr `+hopA.String()+` dev out
			ip neighbour add 198.18.0.10 lladdr `+hopB.String()+` dev in`)
		forward.Targets = targets4[:1]
		back := trafficgen.Config{
			TX: "r-rx", RX: "r-tx", Gateway: trafficgen.MAC{2, 0, 0, 0, 0, 2}, Source: targets4[0].Addr, FrameSize: 128, Engine: forward.Engine,
			Targets: []trafficgen.Target{{Addr: netip.MustParseAddr("198.18.0.10"), NextHop: hopB}},
		}
		r.onForward(t, "iifname in numgen inc mod 10 == 0 drop", "iifname out numgen inc mod 4 == 0 drop")

		s := newSender(t)
		got := send(t, s, trafficgen.Plan{Count: 20000, Drain: shortDrain}, forward, back)
		expect(t, got[0], trafficgen.OK, counts{Sent: 20000, Received: 18000, Lost: 2000})
		expect(t, got[1], trafficgen.OK, counts{Sent: 20000, Received: 15000, Lost: 5000})

		// The same streams take turns in an idle plan.
		got = send(t, s, trafficgen.Plan{Probes: 200, ProbeRate: 1e5, Block: 16, Drain: shortDrain}, forward, back)
		expect(t, got[0], trafficgen.OK, counts{Sent: 200, Received: 180, Lost: 20})
		expect(t, got[1], trafficgen.OK, counts{Sent: 200, Received: 150, Lost: 50})
		if got[0].FrameSize != 64 || got[1].FrameSize != 128 {
			t.Errorf("frames of %d and %d bytes, want 64 and 128", got[0].FrameSize, got[1].FrameSize)
		}
	})
}

func TestTwoStreamsOnOnePort(t *testing.T) {
	needTwoCPUs(t)
	withRouter(t, func(t *testing.T, r router) {
		r.onForward(t, "numgen inc mod 10 == 0 drop") // of IPv4
		v4, v6 := r.config(), r.config()
		v6.Targets = targets6
		s, plan := newSender(t), trafficgen.Plan{Count: 5000, Drain: shortDrain}
		got := send(t, s, plan, v4, v6)
		expect(t, got[0], trafficgen.OK, counts{Sent: 5000, Received: 4500, Lost: 500})
		expect(t, got[1], trafficgen.OK, counts{Sent: 5000, Received: 5000})

		v4.Engine, v6.Engine = trafficgen.XDP, trafficgen.XDP
		if _, err := s.Send(t.Context(), trafficgen.Workload{Streams: []trafficgen.Config{v4, v6}, Plan: plan}); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("two AF_XDP streams on one queue: %v", err)
		}
	})
}

func TestSenderKeepsItsGeneratorsForTheSameStreams(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		r.onForward(t, "ip daddr "+targets4[1].Addr.String()+" drop")
		s, stream := newSender(t), r.config()
		stream.Targets = append([]trafficgen.Target(nil), targets4...)
		wantLost := func(lost uint64, why string) {
			t.Helper()
			if got := send(t, s, trafficgen.Plan{Probes: 1, Drain: shortDrain}, stream); got[0].Lost != lost {
				t.Errorf("lost %d, but %s", got[0].Lost, why)
			}
		}
		wantLost(0, "the first target is forwarded")
		wantLost(1, "the same generator carries on with the second")
		stream.Targets[0] = targets4[1]
		wantLost(1, "a target that was changed in place makes another stream")

		// An open generator keeps its receiving port promiscuous.
		broken := r.config()
		broken.RX = "eth9"
		_, err := s.Send(t.Context(), trafficgen.Workload{Streams: []trafficgen.Config{stream, broken}})
		expectRefusal(t, err, `no port "eth9"`)
		if link := testenv.Shell(t, "ip -d link show r-rx"); !strings.Contains(link, "promiscuity 0") {
			t.Errorf("a generator is still open:\n%s", link)
		}
		_, err = s.Send(t.Context(), trafficgen.Workload{Plan: trafficgen.Plan{Probes: 1}})
		expectRefusal(t, err, "needs a stream")
	})
}
