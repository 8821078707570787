package result

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// lookupsOf makes a trial whose batches of ten took that long for each lookup.
func lookupsOf(method string, each ...int64) LookupTrial {
	s := &Lookups{Method: method, Batch: 10, Overhead: 40, CyclesPerNano: 2.5, CPUs: []int{0, 1}, Hits: 10 * len(each)}
	for _, ns := range each {
		s.Nanos = append(s.Nanos, 40+10*ns)
	}
	return LookupTrial{Lookups: s}
}

func TestDistribution(t *testing.T) {
	want := Distribution{
		Count: 50, Batch: 10, Min: 10, Max: 110, Mean: 40, P95: 110, P90: 110, P50: 23, MAD: 13,
		Total: 2000, Rate: 2 * 25e6, CyclesPerNano: 2.5, Samples: []float64{10, 20, 23, 37, 110},
	}
	if diff := cmp.Diff(want, DistributionOf(lookupsOf(BPFMethod, 37, 10, 110, 23, 20))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestThinKeepsTheDistribution(t *testing.T) {
	random, each := rand.New(rand.NewPCG(1, 2)), make([]int64, 40_001)
	for i := range each {
		each[i] = 1000 + int64(300*random.ExpFloat64())
	}
	trial := lookupsOf(BPFMethod, each...)
	all := DistributionOf(trial)
	trial.Thin()
	thin := DistributionOf(trial)

	if len(thin.Samples) != keptBatches || thin.Count != all.Count || thin.Total != all.Total ||
		thin.Min != all.Min || thin.Max != all.Max || thin.P50 != all.P50 ||
		math.Abs(thin.P95/all.P95-1) > 0.01 || math.Abs(thin.MAD/all.MAD-1) > 0.01 {
		thin.Samples, all.Samples = nil, nil
		t.Errorf("thinned: %+v\nwhole:   %+v", thin, all)
	}
}
