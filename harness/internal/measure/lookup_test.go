package measure_test

import (
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

// lookupsOf makes a trial whose batches of ten took that long for each lookup.
func lookupsOf(method string, each ...int64) result.LookupTrial {
	s := &result.Lookups{Method: method, Batch: 10, Overhead: 40, CyclesPerNano: 2.5, CPUs: []int{0, 1}, Hits: 10 * len(each)}
	for _, ns := range each {
		s.Nanos = append(s.Nanos, 40+10*ns)
	}
	return result.LookupTrial{Lookups: s}
}

// withLookups adds a cell on the big table, with a round for each trial.
func withLookups(run *result.Run, trials ...result.LookupTrial) {
	c := result.Cell{Name: "lookup", Measure: result.Lookup, Table: "big", Family: 4, LookupCell: result.LookupCell{Algorithm: result.FIB, LookupCPUs: 1}}
	run.Cells = append(run.Cells, c)
	for i, lookups := range trials {
		run.Trials = append(run.Trials, result.Trial{Cell: c.Name, Round: i + 1, Status: result.OK, LookupTrial: lookups})
	}
}

func TestLookupShareIsOfTheKernelPathOnTheSameTable(t *testing.T) {
	run := newRun()
	addRounds(run, "kernel/small", 100, 100, 100)
	addRounds(run, "xdp-fib/big", 100, 100, 100)
	addRounds(run, "kernel/big", 200, 400, 500)
	withLookups(run, lookupsOf(result.ModuleMethod, 50), lookupsOf(result.ModuleMethod, 40), lookupsOf(result.ModuleMethod, 200))

	if r := rowOf(t, run, "lookup", "lookup_share"); figures(r.Value) != "25" || r.Baseline != "kernel/big" || r.Delta != nil {
		t.Errorf("of 25%%, 10%% and 40%%: %+v", r)
	}
	if r := rowOf(t, run, "lookup", "lookup_cycles"); figures(r.Value) != "125" {
		t.Errorf("50 ns at 2.5 GHz: %+v", r)
	}
	run.Trials[7].Status = result.Invalid
	if r := rowOf(t, run, "lookup", "lookup_share"); r.Value != nil || r.Status != result.Invalid {
		t.Errorf("of an invalid latency: %+v", r)
	}
}

func TestLatencyIsThatOfTheDependentLookups(t *testing.T) {
	both := lookupsOf(result.ModuleMethod, 8)
	both.Dependent = new(lookupsOf(result.ModuleMethod, 140, 150, 900))
	run := newRun()
	addRounds(run, "kernel/big", 1000, 1000)
	withLookups(run, both, both)
	for metric, want := range map[string]string{"lookup_p50": "8", "lookup_latency": "150", "lookup_latency_share": "15"} {
		if r := rowOf(t, run, "lookup", metric); figures(r.Value) != want {
			t.Errorf("%s is %s, want %s", metric, figures(r.Value), want)
		}
	}

	run.Trials[2].Dependent = nil // a run that was begun without them, and resumed
	for _, r := range rows.Of(run) {
		if strings.HasPrefix(r.Metric, "lookup_latency") || r.Metric == "lookup_p50" && r.Value == nil {
			t.Errorf("%+v", r)
		}
	}
}

func TestLookupsByTwoMethodsGiveNoFigure(t *testing.T) {
	run := newRun()
	withLookups(run, lookupsOf(result.BPFMethod, 150), lookupsOf(result.ModuleMethod, 50))
	if r := rowOf(t, run, "lookup", "lookup_p50"); r.Value != nil || r.Status != result.Invalid || !strings.Contains(r.Reason, "partly by bpf") {
		t.Errorf("%+v", r)
	}
}
