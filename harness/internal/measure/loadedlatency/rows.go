// Package loadedlatency times probes beside a load that is a share of the router's PDR.
package loadedlatency

import (
	"fmt"
	"math"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/measure/latency"
	"github.com/fwdbench/fwdbench/harness/internal/measure/throughput"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Rows are those of latency, and the delay variation.
var Rows = rows.Definition{
	Name: result.LoadedLatency,
	Metrics: append(slices.Clone(latency.Rows.Metrics), rows.Metric{
		Metric: analysis.Metric{Name: "delay_variation", Unit: "ns", Better: analysis.Lower, Floor: analysis.LatencyFloor, Tail: true, Scatter: 0.5},
		Of:     delayVariation,
	}),
	Holds:    func(t *result.Trial) bool { return t.Frames != nil && t.Load != nil },
	Lossy:    losesFrames,
	Describe: describe,
	// The same share of another path's PDR is another rate, so a path is
	// compared with itself at rest.
	Baseline: func(c *result.Cell) { c.LoadPercent = 0 },
}

func delayVariation(t *result.Trial) (float64, bool) {
	ns, ok := t.Frames.Latency.DelayVariation()
	return float64(ns), ok
}

func losesFrames(o *rows.Outcome) string {
	if o.Cell.LoadPercent == 0 {
		return latency.Rows.Lossy(o)
	}
	return latency.LosesFrames(o, fmt.Sprintf("at %d%% of its PDR", o.Cell.LoadPercent))
}

// describe gives the median load, since each round has a search of its own.
func describe(o *rows.Outcome, row *rows.Row) {
	throughput.DescribeLoad(o, row)
	row.LoadPercent = new(o.Cell.LoadPercent)
	var rates []float64
	for _, t := range o.Trials {
		if t.Load != nil {
			rates = append(rates, t.Load.Rate)
		}
	}
	if rates != nil {
		row.Load = new(int(math.Round(analysis.Median.Of(rates))))
	}
}
