package trafficgen_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

func TestCalibrate(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		newCable(t)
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
