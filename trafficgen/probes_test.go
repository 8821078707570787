package trafficgen_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/trafficgen"
)

func TestProbesCrossAKernelRouter(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		testenv.NeedPrograms(t, "ethtool")
		// Without TSO on the router's side, frames really pass through the tester's GRO.
		testenv.Shell(t, "ethtool -K r-rx gro on")
		r.shell(t, "ethtool -K out tso off")

		for size, targets := range map[int][]trafficgen.Target{64: targets4, 78: targets6} {
			config := r.config()
			config.Targets = targets
			// Many times what the tester's ring and error queue hold, as fast as they go.
			const n = 20000
			got := run(t, open(t, config), trafficgen.Plan{Probes: n, ProbeRate: 1e9})

			expect(t, got, trafficgen.OK, counts{Sent: n, Received: n})
			if got.FrameSize != size || got.Timestamps != trafficgen.Software {
				t.Errorf("%d-byte frames with %s stamps, want %d and software", got.FrameSize, got.Timestamps, size)
			}
			median, ok := got.Latency.Quantile(0.5)
			if !ok || median < 100 || median > 1e6 || got.Latency.Count()+int64(got.Unstamped) != n {
				t.Errorf("median %d ns from %d samples, %d unstamped", median, got.Latency.Count(), got.Unstamped)
			}
			t.Logf("median %d ns, %d unstamped, %.0f probes/s", median, got.Unstamped, got.Rate)
		}
	})
}

func TestWrongNextHopIsNamedAndTargetsCarryOn(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		r.shell(t, "ip route del 198.19.128.0/17")
		g := open(t, r.config())
		expect(t, run(t, g, trafficgen.Plan{Probes: 1}), trafficgen.OK, counts{Sent: 1, Received: 1})

		got := run(t, g, trafficgen.Plan{Probes: 1})
		expect(t, got, trafficgen.Invalid, counts{Sent: 1, Received: 1, WrongNextHop: 1})
		want := trafficgen.Misrouted{Addr: targets4[1].Addr, Want: hopB, Got: hopA}
		if got.Misrouted == nil || *got.Misrouted != want {
			t.Errorf("example is %v, want %v", got.Misrouted, want)
		}
	})
}

func TestUnchangedTTLIsAFindingOnly(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		r.onForward(t, "ip ttl set 2")
		got := run(t, open(t, r.config()), trafficgen.Plan{Probes: 50})
		expect(t, got, trafficgen.OK, counts{Sent: 50, Received: 50, TTLUnchanged: 50})
		if _, ok := got.Latency.Quantile(0.5); !ok {
			t.Error("no latency")
		}
	})
}

func TestFirstOfTwoDepartureStampsCounts(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		testenv.NeedPrograms(t, "nft")
		// Redirected before the stack disowns it, a probe is stamped again as it leaves
		// the router. The rules before that take well over a nanosecond each.
		r.shell(t, `nft -f - <<-END
			table netdev test { chain slow { type filter hook ingress device in priority 0
			`+strings.Repeat("counter\n", 5000)+`ip version 4 fwd to out; }; }
			END`)
		config := r.config()
		config.Targets = []trafficgen.Target{{Addr: targets4[0].Addr}}
		got := run(t, open(t, config), trafficgen.Plan{Probes: 100})
		expect(t, got, trafficgen.OK, counts{Sent: 100, Received: 100, TTLUnchanged: 100})
		if median, _ := got.Latency.Quantile(0.5); median < 5000 {
			t.Errorf("median %d ns leaves out the router", median)
		}
	})
}

func TestInterleaveKeepsRoutersApart(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		lossy := newRouter(t, "lossy")
		lossy.onForward(t, "numgen inc mod 10 == 0 drop")
		samePorts := r.config()
		samePorts.Targets = targets6

		plan := trafficgen.Plan{Probes: 5000, ProbeRate: 1e5, Drain: shortDrain}
		got, err := trafficgen.Interleave(t.Context(), plan, 64, open(t, r.config()), open(t, lossy.config()), open(t, samePorts))
		if err != nil {
			t.Fatal(err)
		}
		expect(t, got[0], trafficgen.OK, counts{Sent: 5000, Received: 5000})
		expect(t, got[1], trafficgen.OK, counts{Sent: 5000, Received: 4500, Lost: 500})
		expect(t, got[2], trafficgen.OK, counts{Sent: 5000, Received: 5000})
		// 79 blocks, each with four cold probes.
		if n := got[0].Latency.Count() + int64(got[0].Unstamped); n != 5000-79*4 {
			t.Errorf("%d probes were timed", n)
		}
		if got[0].Foreign > 20 {
			t.Errorf("%d foreign frames: the other generator's were counted", got[0].Foreign)
		}
	})
}

func TestConfigAndResultTravel(t *testing.T) {
	type message struct {
		Config        trafficgen.Config
		Result, Empty trafficgen.Result
	}
	want := message{
		Config: router("r").config(),
		Result: trafficgen.Result{
			Status: trafficgen.Invalid, Sent: 3, Latency: trafficgen.NewHistogram(0, 1500, 7e9),
			Misrouted: &trafficgen.Misrouted{Addr: targets6[0].Addr, Want: hopA, Got: hopB},
		},
	}
	var viaGob, viaJSON message
	var buf bytes.Buffer
	err := errors.Join(
		gob.NewEncoder(&buf).Encode(want), gob.NewDecoder(&buf).Decode(&viaGob),
		json.NewEncoder(&buf).Encode(want), json.NewDecoder(&buf).Decode(&viaJSON),
	)
	if err != nil {
		t.Fatal(err)
	}
	buckets := cmp.Transformer("buckets", func(h trafficgen.Histogram) []trafficgen.Bucket { return slices.Collect(h.Buckets()) })
	for name, got := range map[string]message{"gob": viaGob, "JSON": viaJSON} {
		if diff := cmp.Diff(want, got, buckets, cmpopts.EquateComparable(want.Config.Source)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
