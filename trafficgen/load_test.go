package trafficgen_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// withEachEngine runs body for each engine, on a router of its own. All but Packet count in XDP there.
func withEachEngine(t *testing.T, body func(t *testing.T, r router, config trafficgen.Config)) {
	t.Helper()
	withEngines(t, func(t *testing.T, r router, config trafficgen.Config) {
		r.fitForXDP(t)
		body(t, r, config)
	}, trafficgen.Packet, trafficgen.XDP, trafficgen.Redirect)
}

// withSocketEngines is for what XDP programs cannot do: jumbo frames and VLANs.
func withSocketEngines(t *testing.T, body func(t *testing.T, r router, config trafficgen.Config)) {
	t.Helper()
	withEngines(t, body, trafficgen.Packet, trafficgen.XDP)
}

func withEngines(t *testing.T, body func(t *testing.T, r router, config trafficgen.Config), engines ...trafficgen.Engine) {
	t.Helper()
	t.Parallel()
	for _, engine := range engines {
		t.Run(string(engine), func(t *testing.T) {
			withRouter(t, func(t *testing.T, r router) {
				config := r.config()
				config.Engine = engine
				body(t, r, config)
			})
		})
	}
}

func TestLossAndDuplicatesAreExact(t *testing.T) {
	withEachEngine(t, func(t *testing.T, r router, config trafficgen.Config) {
		config.Targets = targets4[:1]
		g := open(t, config)
		plan := trafficgen.Plan{Count: 20000, Probes: 1000, Drain: shortDrain}

		got := run(t, g, plan)
		expect(t, got, trafficgen.OK, counts{Sent: 20000, Received: 20000})
		if n := got.Latency.Count() + int64(got.Unstamped); n != 1000 || got.Engine != config.Engine {
			t.Errorf("%d probes by engine %q", n, got.Engine)
		}

		r.onForward(t, "numgen inc mod 10 == 0 drop")
		got = run(t, g, plan)
		expect(t, got, trafficgen.OK, counts{Sent: 20000, Received: 18000, Lost: 2000})
		// Probes in step with the drops would all be lost, or none.
		if n := got.Latency.Count(); n < 800 || n > 970 {
			t.Errorf("%d of 1000 probes came back, want about 900", n)
		}

		// As many frames return as left, and still both faults must show.
		r.onForward(t, "numgen inc mod 10 == 0 drop", "numgen inc mod 9 == 0 dup to 198.18.1.10 device out")
		expect(t, run(t, g, plan), trafficgen.OK, counts{Sent: 20000, Received: 18000, Lost: 2000, Duplicated: 2000})
	})
}

func TestFramesThatTheRouterHasNoRoomForAreLost(t *testing.T) {
	withSocketEngines(t, func(t *testing.T, r router, config trafficgen.Config) {
		// Veth refuses these as it does when the router's queue is full: one of every twelve.
		r.shell(t, "ip link set in mtu 1280")
		config.IMIX = true
		got := run(t, open(t, config), trafficgen.Plan{Count: 12000, Probes: 120, Drain: shortDrain})
		expect(t, got, trafficgen.OK, counts{Sent: 12000, Received: 11000, Lost: 1000})
		if got.FrameSize != 354 {
			t.Errorf("mean size %d, want 354", got.FrameSize)
		}
	})
}

func TestJumboFramesOfBothFamilies(t *testing.T) {
	withSocketEngines(t, func(t *testing.T, _ router, config trafficgen.Config) {
		config.FrameSize, config.Flows = 9018, 100
		for _, config.Targets = range [][]trafficgen.Target{targets4, targets6} {
			g := open(t, config)
			expect(t, run(t, g, trafficgen.Plan{Count: 3000}), trafficgen.OK, counts{Sent: 3000, Received: 3000})
			g.Close() // frees the AF_XDP queue
		}
	})
}

func TestUnreachableRateIsGeneratorLimited(t *testing.T) {
	withEachEngine(t, func(t *testing.T, _ router, config trafficgen.Config) {
		got := run(t, open(t, config), trafficgen.Plan{Rate: 1e9, Duration: 200 * time.Millisecond})
		expect(t, got, trafficgen.GeneratorLimited, counts{Sent: got.Sent, Received: got.Sent})
		if most := float64(got.Sent) / 0.1; got.Rate <= 0 || got.Rate > most || got.Late == 0 {
			t.Errorf("%d frames in 0.2 s, %d of them late, are given as %.0f a second", got.Sent, got.Late, got.Rate)
		}
	})
}

func TestThrottledSenderIsGeneratorLimited(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		testenv.Shell(t, "tc qdisc add dev r-tx root tbf rate 4800kbit burst 3000 limit 3000") // 10,000 a second
		g := open(t, r.config())
		got := run(t, g, trafficgen.Plan{Rate: 50000, Count: 3000})
		expect(t, got, trafficgen.GeneratorLimited, counts{Sent: 3000, Received: 3000})
		if got.Rate > 10500 || got.Rate < 500 {
			t.Errorf("rate %.0f, want about 10,000", got.Rate)
		}
		// Idle probes wait for the port, and have no rate to miss.
		expect(t, run(t, g, trafficgen.Plan{Probes: 1000, ProbeRate: 1e6}), trafficgen.OK, counts{Sent: 1000, Received: 1000})
	})
}

func TestRampSendsHalfTheFramesAndNoProbe(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		start := time.Now()
		got := run(t, open(t, r.config()), trafficgen.Plan{Rate: 1000, Ramp: 400 * time.Millisecond, Count: 300})
		if took := time.Since(start); took < 499*time.Millisecond {
			t.Errorf("took %v; the ramp takes 400 ms for 200 frames, and the rest 100 ms", took)
		}
		if probes := got.Latency.Count() + int64(got.Unstamped); got.Received != 300 || probes != 100 {
			t.Errorf("%d frames, %d of them probes; want 300 and 100", got.Received, probes)
		}
	})
}

func TestQueuesShareTheLoad(t *testing.T) {
	needTwoCPUs(t)
	withEachEngine(t, func(t *testing.T, _ router, config trafficgen.Config) {
		cable := newCableForXDP(t)
		cable.Engine, cable.Queues = config.Engine, 2
		const n = 20001
		expect(t, run(t, open(t, cable), trafficgen.Plan{Count: n}), trafficgen.OK, counts{Sent: n, Received: n, TTLUnchanged: n})
	})
}

func TestSendLoopDoesNotAllocate(t *testing.T) {
	withEachEngine(t, func(t *testing.T, _ router, config trafficgen.Config) {
		g := open(t, config)
		allocations := func(frames int) uint64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			run(t, g, trafficgen.Plan{Count: uint64(frames), Probes: frames / 100})
			runtime.ReadMemStats(&after)
			return after.Mallocs - before.Mallocs
		}
		allocations(100) // opens the queues
		// One allocation for each batch or each probe would add 400 or more.
		if short, long := allocations(100), allocations(50000); long > short+100 {
			t.Errorf("%d allocations for 100 frames, %d for 50,000", short, long)
		}
	})
}
