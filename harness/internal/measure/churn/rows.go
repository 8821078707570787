// Package churn measures loss and convergence while routes change.
package churn

import (
	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/measure/latency"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Rows are of the frames to the routes that stayed, and of the time that the others took.
var Rows = rows.Definition{
	Name: result.Churn,
	Metrics: []rows.Metric{
		{Metric: loss, Of: latency.Loss},
		unlessLossy(latency.P50),
		unlessLossy(latency.P99),
		ofWatchedRoutes(convergenceP50, 0.5, convergence),
		ofWatchedRoutes(convergenceP99, 0.99, convergence),
		ofWatchedRoutes(resolutionP50, 0.5, resolution),
		ofWatchedRoutes(resolutionP99, 0.99, resolution),
		{Metric: clockError, Of: func(t *result.Trial) (float64, bool) { return float64(t.Churn.ClockError), true }},
		{Metric: updateRate, Of: updatesPerSecond},
	},
	Holds:    func(t *result.Trial) bool { return t.Frames != nil && t.Churn != nil },
	Describe: latency.Rows.Describe,
}

var (
	loss           = analysis.Metric{Name: "churn_loss", Unit: "%", Better: analysis.Lower, Headline: true, Summary: analysis.Mean, Scatter: 0.5}
	convergenceP50 = analysis.Metric{Name: "convergence_p50", Unit: "ns", Better: analysis.Lower, Scatter: 0.25, Wobble: analysis.FrameWobble}
	convergenceP99 = analysis.Metric{Name: "convergence_p99", Unit: "ns", Better: analysis.Lower, Scatter: 0.5, Tail: true}
	resolutionP50  = analysis.Metric{Name: "resolution_p50", Unit: "ns", Better: analysis.Lower, Scatter: 0.25, Wobble: analysis.FrameWobble}
	resolutionP99  = analysis.Metric{Name: "resolution_p99", Unit: "ns", Better: analysis.Lower, Scatter: 0.5, Tail: true}
	clockError     = analysis.Metric{Name: "clock_error", Unit: "ns", Better: analysis.Lower, Summary: analysis.Highest, Tail: true}
	updateRate     = analysis.Metric{Name: "update_rate", Unit: "updates/s", Better: analysis.Higher, Scatter: 0.15}
)

// unlessLossy withholds a latency, while the cell's other figures hold in spite of loss.
func unlessLossy(m rows.Metric) rows.Metric {
	m.Amend = func(o *rows.Outcome, row *rows.Row) {
		if why := latency.LosesFrames(o, "while routes changed"); why != "" && row.Status == result.OK {
			row.Status, row.Reason = result.Lossy, why
			row.Withhold()
		}
	}
	return m
}

func convergence(c *result.ChurnTrial) result.Histogram { return c.Convergence }
func resolution(c *result.ChurnTrial) result.Histogram  { return c.Resolution }

func ofWatchedRoutes(m analysis.Metric, quantile float64, samples func(*result.ChurnTrial) result.Histogram) rows.Metric {
	return rows.Metric{
		Metric: m,
		Of: func(t *result.Trial) (float64, bool) {
			ns, ok := samples(t.Churn).Quantile(quantile)
			return float64(ns), ok
		},
		Amend: func(_ *rows.Outcome, row *rows.Row) {
			if row.Status == result.OK && row.Value == nil {
				row.Reason = "too few routes change in a round for this figure; raise churn.share"
			}
		},
	}
}

func updatesPerSecond(t *result.Trial) (float64, bool) {
	return float64(t.Churn.Updates) / t.Churn.Took.Seconds(), t.Churn.Took > 0
}
