package bench

import (
	"bytes"
	"fmt"
	"math"
	"net/netip"
	"os"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/kmod"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// BenchmarkSyntheticAgainstRealView loads the two full views into routers side
// by side, and reports each figure as synthetic over real.
func BenchmarkSyntheticAgainstRealView(b *testing.B) {
	const rounds, tolerance = 7, 0.15
	report := func(name string, synthetic, actual, ratio float64) {
		b.Logf("%s: synthetic %.2f, real %.2f", name, synthetic, actual)
		b.ReportMetric(ratio, name)
		if math.Abs(ratio-1) > tolerance {
			b.Errorf("%s: synthetic over real is %.2f, want within %.0f%% of 1", name, ratio, 100*tolerance)
		}
	}
	b.ReportMetric(0, "ns/op")
	actual, synthetic := loadView(b, testenv.Data(b, realFullView)), loadView(b, "synthetic:full-view")
	report("depth", synthetic.meanDepth, actual.meanDepth, synthetic.meanDepth/actual.meanDepth)

	for _, f := range []routes.Family{routes.IPv4, routes.IPv6} {
		var syntheticCosts, actualCosts, ratios []float64
		for range rounds {
			s, a := synthetic.lookupNanos(f), actual.lookupNanos(f)
			syntheticCosts, actualCosts, ratios = append(syntheticCosts, s), append(actualCosts, a), append(ratios, s/a)
		}
		report(f.String()+"-lookup", middleValue(syntheticCosts), middleValue(actualCosts), middleValue(ratios))
	}
}

type loadedView struct {
	*tableRouter
	timer        *kmod.Timer
	destinations map[routes.Family][]netip.Addr
	meanDepth    float64
}

func loadView(b *testing.B, spec string) *loadedView {
	const workingSet = 200_000
	v := &loadedView{tableRouter: newTableRouter(b), destinations: map[routes.Family][]netip.Addr{}}
	b.Cleanup(v.close)
	v.run(routesLoadCommand(testenv.Binary(b), spec))

	table := openBenchTable(b, spec)
	for f := range tableGateways {
		var err error
		if v.destinations[f], err = table.Destinations(f, routes.Random, workingSet, 1); err != nil {
			b.Fatal(err)
		}
	}
	v.do(func() error {
		stats, err := os.ReadFile("/proc/thread-self/net/fib_triestat")
		if err == nil {
			_, mainTrie, _ := bytes.Cut(stats, []byte("Main:\n"))
			_, err = fmt.Sscanf(string(mainTrie), " Aver depth: %f", &v.meanDepth)
		}
		return err
	})
	v.do(func() (err error) {
		v.timer, err = kmod.OpenBPF("in")
		return err
	})
	b.Cleanup(func() { v.timer.Close() })
	return v
}

// lookupNanos returns the mean cost of bpf_fib_lookup in the median batch of one
// pass over the destinations.
func (v *loadedView) lookupNanos(f routes.Family) float64 {
	var samples kmod.Samples
	v.do(func() (err error) {
		samples, err = v.timer.Time(v.b.Context(), kmod.Request{Destinations: v.destinations[f], Lookups: len(v.destinations[f])})
		return err
	})
	if samples.Misses > 0 {
		v.b.Fatalf("%d lookups found no route", samples.Misses)
	}
	var costs []float64
	for _, nanos := range samples.Nanos {
		costs = append(costs, float64(nanos-samples.Overhead)/float64(samples.Batch))
	}
	return middleValue(costs)
}
