package trafficgen_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/fwdbench/fwdbench/trafficgen"
)

func TestQuantilesNeedEnoughSamples(t *testing.T) {
	for q, need := range map[float64]int{0: 1, 0.5: 6, 0.9: 36, 0.99: 368, 0.999: 3688, 1: 1} {
		samples := slices.Repeat([]int64{1234}, need)
		if ns, ok := trafficgen.NewHistogram(samples...).Quantile(q); !ok || ns != 1234 {
			t.Errorf("quantile %v of %d samples is %d, %v", q, need, ns, ok)
		}
		if _, ok := trafficgen.NewHistogram(samples[1:]...).Quantile(q); ok {
			t.Errorf("quantile %v is given for %d samples", q, need-1)
		}
	}
}

func TestMergedHistogramAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		samples := rapid.SliceOfN(rapid.Int64Range(0, 1e7), 6, 50).Draw(t, "samples")
		cut := rapid.IntRange(0, len(samples)).Draw(t, "cut")
		h := trafficgen.NewHistogram(samples[:cut]...)
		copied := h
		h.Merge(trafficgen.NewHistogram(samples[cut:]...))
		if copied.Count() != int64(cut) {
			t.Fatal("Merge changed a copy")
		}

		slices.Sort(samples)
		for q, want := range map[float64]int64{0: samples[0], 0.5: samples[(len(samples)-1)/2], 1: samples[len(samples)-1]} {
			if got, _ := h.Quantile(q); math.Abs(float64(got-want)) > float64(want)/1000 {
				t.Fatalf("quantile %v is %d, want %d", q, got, want)
			}
		}
		for b := range h.Buckets() {
			if samples[0] < b.Low || samples[b.Count-1] > b.High {
				t.Fatalf("bucket %+v does not hold %v", b, samples[:b.Count])
			}
			samples = samples[b.Count:]
		}
		if len(samples) > 0 {
			t.Fatalf("no bucket holds %v", samples)
		}
	})
}
