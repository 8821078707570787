// Package latency times probes through an idle router.
package latency

import (
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Rows are the quantiles of the probes' latency, and their loss.
var Rows = rows.Definition{
	Name: result.Latency,
	Metrics: []rows.Metric{
		P50,
		P99,
		{Metric: analysis.LatencyP999, Of: at(0.999)},
		{Metric: analysis.Loss, Of: Loss, DespiteLoss: true},
	},
	TableCost: true,
	Holds:     func(t *result.Trial) bool { return t.Frames != nil },
	Lossy:     func(o *rows.Outcome) string { return LosesFrames(o, "while idle") },
	Describe:  func(_ *rows.Outcome, row *rows.Row) { row.Load = new(0) },
}

// The metrics that other measurements have too.
var (
	P50 = rows.Metric{Metric: analysis.LatencyP50, Of: at(0.5)}
	P99 = rows.Metric{Metric: analysis.LatencyP99, Of: at(0.99)}
)

func at(quantile float64) rows.Reader {
	return func(t *result.Trial) (float64, bool) {
		ns, ok := t.Frames.Latency.Quantile(quantile)
		return float64(ns), ok
	}
}

// Loss reads the percentage of a trial's frames that were lost.
func Loss(t *result.Trial) (float64, bool) {
	return 100 * float64(t.Frames.Lost) / float64(t.Frames.Sent), t.Frames.Sent > 0
}

// Lost returns the cell's mean loss in percent, and the rounds in which it lost more
// than a working router does. Those are none unless the mean is too much as well.
func Lost(o *rows.Outcome) (percent float64, lossyRounds int) {
	tolerated := analysis.PartialLoss
	if o.Cell.LoadPercent > 0 {
		tolerated = max(tolerated, o.Run.Profile.Throughput.PartialLoss)
	}
	var shares []float64
	for _, t := range o.Trials {
		if t.Status != result.OK || t.Frames == nil {
			continue
		}
		if share, ok := Loss(t); ok {
			if shares = append(shares, share); share > tolerated {
				lossyRounds++
			}
		}
	}
	if lossyRounds == 0 {
		return 0, 0
	}
	if percent = analysis.Mean.Of(shares); percent <= tolerated {
		return percent, 0
	}
	return percent, lossyRounds
}

// LosesFrames says why a latency does not hold, if so: a router that drops what it
// would have had to queue looks fast.
func LosesFrames(o *rows.Outcome, when string) string {
	percent, rounds := Lost(o)
	if rounds == 0 {
		return ""
	}
	return fmt.Sprintf("the router lost %.3g%% of the frames %s, and the latency of the rest would flatter it", percent, when)
}
