package result

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/kmod"
)

// lookupsOf makes a trial whose batches of ten took that long for each lookup.
func lookupsOf(method kmod.Method, each ...int64) LookupTrial {
	s := &kmod.Samples{Method: method, Batch: 10, Overhead: 40, CyclesPerNano: 2.5, CPUs: []int{0, 1}, Hits: 10 * len(each)}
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
	if diff := cmp.Diff(want, distributionOf(Trial{LookupTrial: lookupsOf(kmod.BPF, 37, 10, 110, 23, 20)})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestThinKeepsTheDistribution(t *testing.T) {
	random, each := rand.New(rand.NewPCG(1, 2)), make([]int64, 40_001)
	for i := range each {
		each[i] = 1000 + int64(300*random.ExpFloat64())
	}
	trial := Trial{LookupTrial: lookupsOf(kmod.BPF, each...)}
	all := distributionOf(trial)
	trial.Thin()
	thin := distributionOf(trial)

	if len(thin.Samples) != keptBatches || thin.Count != all.Count || thin.Total != all.Total ||
		thin.Min != all.Min || thin.Max != all.Max || thin.P50 != all.P50 ||
		math.Abs(thin.P95/all.P95-1) > 0.01 || math.Abs(thin.MAD/all.MAD-1) > 0.01 {
		thin.Samples, all.Samples = nil, nil
		t.Errorf("thinned: %+v\nwhole:   %+v", thin, all)
	}
}

// withLookups adds a cell on the big table, with a round for each trial.
func withLookups(run *Run, trials ...LookupTrial) {
	c := Cell{Name: "lookup", Measure: Lookup, Table: "big", Family: 4, LookupCell: LookupCell{Algorithm: FIB, LookupCPUs: 1}}
	run.Cells = append(run.Cells, c)
	for i, lookups := range trials {
		run.Trials = append(run.Trials, Trial{Cell: c.Name, Round: i + 1, Status: OK, LookupTrial: lookups})
	}
}

func TestLookupShareIsOfTheKernelPathOnTheSameTable(t *testing.T) {
	run := newRun()
	addRounds(run, "kernel/small", 100, 100, 100)
	addRounds(run, "xdp-fib/big", 100, 100, 100)
	addRounds(run, "kernel/big", 200, 400, 500)
	withLookups(run, lookupsOf(kmod.Module, 50), lookupsOf(kmod.Module, 40), lookupsOf(kmod.Module, 200))

	if r := rowOf(t, run, "lookup", "lookup_share"); figures(r.Value) != "25" || r.Baseline != "kernel/big" || r.Delta != nil {
		t.Errorf("of 25%%, 10%% and 40%%: %+v", r)
	}
	if r := rowOf(t, run, "lookup", "lookup_cycles"); figures(r.Value) != "125" {
		t.Errorf("50 ns at 2.5 GHz: %+v", r)
	}
	run.Trials[7].Status = Invalid
	if r := rowOf(t, run, "lookup", "lookup_share"); r.Value != nil || r.Status != Invalid {
		t.Errorf("of an invalid latency: %+v", r)
	}
}

func TestLatencyIsThatOfTheDependentLookups(t *testing.T) {
	both := lookupsOf(kmod.Module, 8)
	both.Dependent = new(lookupsOf(kmod.Module, 140, 150, 900))
	run := newRun()
	addRounds(run, "kernel/big", 1000, 1000)
	withLookups(run, both, both)
	for metric, want := range map[string]string{"lookup_p50": "8", "lookup_latency": "150", "lookup_latency_share": "15"} {
		if r := rowOf(t, run, "lookup", metric); figures(r.Value) != want {
			t.Errorf("%s is %s, want %s", metric, figures(r.Value), want)
		}
	}

	run.Trials[2].Dependent = nil // a run that was begun without them, and resumed
	for _, r := range run.Rows() {
		if strings.HasPrefix(r.Metric, "lookup_latency") || r.Metric == "lookup_p50" && r.Value == nil {
			t.Errorf("%+v", r)
		}
	}
}

func TestLookupsByTwoMethodsGiveNoFigure(t *testing.T) {
	run := newRun()
	withLookups(run, lookupsOf(kmod.BPF, 150), lookupsOf(kmod.Module, 50))
	if r := rowOf(t, run, "lookup", "lookup_p50"); r.Value != nil || r.Status != Invalid || !strings.Contains(r.Reason, "partly by bpf") {
		t.Errorf("%+v", r)
	}
}
