package trafficgen_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// withEachEngine runs body for each engine, on a router of its own.
func withEachEngine(t *testing.T, body func(t *testing.T, r router, config trafficgen.Config)) {
	t.Helper()
	t.Parallel()
	for _, engine := range []trafficgen.Engine{trafficgen.Packet, trafficgen.XDP} {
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
		plan := trafficgen.Plan{Count: 100000, Probes: 1000, Drain: shortDrain}

		got := run(t, g, plan)
		expect(t, got, trafficgen.OK, counts{Sent: 100000, Received: 100000})
		if n := got.Latency.Count() + int64(got.Unstamped); n != 1000 || got.Engine != config.Engine {
			t.Errorf("%d probes by engine %q", n, got.Engine)
		}

		r.onForward(t, "numgen inc mod 10 == 0 drop")
		got = run(t, g, plan)
		expect(t, got, trafficgen.OK, counts{Sent: 100000, Received: 90000, Lost: 10000})
		// Probes in step with the drops would all be lost, or none.
		if n := got.Latency.Count(); n < 800 || n > 970 {
			t.Errorf("%d of 1000 probes came back, want about 900", n)
		}

		// As many frames return as left, and still both faults must show.
		r.onForward(t, "numgen inc mod 10 == 0 drop", "numgen inc mod 9 == 0 dup to 198.18.1.10 device out")
		expect(t, run(t, g, plan), trafficgen.OK, counts{Sent: 100000, Received: 90000, Lost: 10000, Duplicated: 10000})
	})
}

func TestCalibrate(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		testenv.Shell(t, "ip link add near up type veth peer name far; ip link set far up")
		c, err := trafficgen.Calibrate(t.Context(), trafficgen.Config{TX: "near", RX: "far"}, trafficgen.Plan{Duration: 100 * time.Millisecond})
		if err != nil {
			t.Fatal(err)
		}
		floor, _ := c.Floor.Quantile(0.5)
		routed, _ := run(t, open(t, r.config()), trafficgen.Plan{Probes: 5000, ProbeRate: 20000}).Latency.Quantile(0.5)
		if floor <= 0 || floor >= routed || c.Ceiling < 100 {
			t.Errorf("floor %d ns against %d through a router, ceiling %.0f", floor, routed, c.Ceiling)
		}
		t.Logf("floor %d ns, ceiling %.0f frames/s", floor, c.Ceiling)

		_, err = trafficgen.Calibrate(t.Context(), r.config(), trafficgen.Plan{Probes: 10, Drain: shortDrain})
		if err == nil || !strings.Contains(err.Error(), "straight to r-rx") {
			t.Errorf("calibrating through a router: %v", err)
		}
	})
}
