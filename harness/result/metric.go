package result

import (
	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// A measure says what rows the cells of one kind give.
type measure struct {
	// metrics has first the one by which tables and boots are compared.
	metrics []metric
	// holds reports whether a trial has what the metrics read.
	holds func(Trial) bool
	// lossy, if set, says why the cell loses too many frames for its figures to hold.
	lossy func(*outcome) string
	// describe, if set, fills in the fields that only this kind has.
	describe func(*outcome, *Row)
	// baseline, if set, changes a cell into the one to compare it with. If that is
	// the cell itself, the usual one is taken.
	baseline func(*Cell)
}

var measures = map[string]measure{
	Latency:       latencyMeasure,
	Lookup:        lookupMeasure,
	Throughput:    throughputMeasure,
	LoadedLatency: loadedLatencyMeasure,
	LossCurve:     lossCurveMeasure,
	Churn:         churnMeasure,
	Install:       installMeasure,
	Capacity:      capacityMeasure,
}

// A metric is a figure that each trial of some kind yields.
type metric struct {
	analysis.Metric
	of       func(Trial) (value float64, ok bool)
	ofFamily func(Trial, routes.Family) int // in place of that, for a count of the cell's family

	// bounds, if set, picks those of a search that the figure comes from.
	bounds func(*SearchTrial) Bounds
	// applies, if set, says which cells have a row for it.
	applies func(*outcome) bool
	// amend, if set, has the last word on the row.
	amend func(*outcome, *Row)
}
