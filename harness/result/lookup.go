package result

import (
	"github.com/aclements/go-moremath/stats"

	"github.com/fwdbench/fwdbench/kmod"
)

// LookupCell holds the dimensions that only a lookup has.
type LookupCell struct{}

// LookupTrial holds what only a trial of lookups has.
type LookupTrial struct {
	Lookups *kmod.Samples `json:"lookups,omitempty"`
}

// LookupRow holds the fields that only the rows of a lookup have.
type LookupRow struct {
	Method    string `json:"method"`
	Algorithm string `json:"algorithm"`
}

var lookupMeasure = measure{
	metrics:  []metric{{name: "lookup_p50", unit: "ns", of: medianLookup, summarize: series.median}},
	holds:    func(t Trial) bool { return t.Lookups != nil },
	describe: describeLookup,
}

func describeLookup(o *outcome, row *Row) {
	row.Algorithm = "fib"
	for _, t := range o.trials {
		if t.Lookups != nil {
			row.Method = string(t.Lookups.Method)
		}
	}
}

// medianLookup is the time of one lookup in the middle batch, less the timer's own.
func medianLookup(t Trial) (float64, bool) {
	var batches stats.Sample
	for _, ns := range t.Lookups.Nanos {
		batches.Xs = append(batches.Xs, float64(ns))
	}
	return (batches.Quantile(0.5) - float64(t.Lookups.Overhead)) / float64(t.Lookups.Batch), len(batches.Xs) > 0
}
