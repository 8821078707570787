package result

import (
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// A ChurnTrial is what happened while routes changed. The trial's Frames are
// those to the routes that did not.
type ChurnTrial struct {
	Updates int           `json:"updates"` // withdrawals and announcements
	Took    time.Duration `json:"took_ns"` // until the kernel had accepted them

	// Watched routes were sent frames. Each gives a sample of Convergence, from its
	// announcement until a frame was back by the new next hop, and one of
	// Resolution, the most by which that overstates the router's time.
	Watched     int                  `json:"watched"`
	Convergence trafficgen.Histogram `json:"convergence"`
	Resolution  trafficgen.Histogram `json:"resolution"`
	// ClockError bounds a further error either way, where router and tester have two clocks.
	ClockError time.Duration `json:"clock_error_ns"`
}

var churnMeasure = measure{
	metrics: []metric{
		{Metric: analysis.ChurnLoss, of: loss},
		{Metric: analysis.LatencyP50, of: latencyAt(0.5), amend: withholdIfLossy},
		{Metric: analysis.LatencyP99, of: latencyAt(0.99), amend: withholdIfLossy},
		ofWatchedRoutes(analysis.ConvergenceP50, 0.5, convergence),
		ofWatchedRoutes(analysis.ConvergenceP99, 0.99, convergence),
		ofWatchedRoutes(analysis.ResolutionP50, 0.5, resolution),
		ofWatchedRoutes(analysis.ResolutionP99, 0.99, resolution),
		{Metric: analysis.ClockError, of: clockError},
		{Metric: analysis.UpdateRate, of: updateRate},
	},
	holds:    func(t Trial) bool { return t.Frames != nil && t.Churn != nil },
	describe: func(_ *outcome, row *Row) { row.Load = new(0) },
}

func convergence(c *ChurnTrial) trafficgen.Histogram { return c.Convergence }
func resolution(c *ChurnTrial) trafficgen.Histogram  { return c.Resolution }

func ofWatchedRoutes(m analysis.Metric, quantile float64, samples func(*ChurnTrial) trafficgen.Histogram) metric {
	return metric{
		Metric: m,
		of: func(t Trial) (float64, bool) {
			ns, ok := samples(t.Churn).Quantile(quantile)
			return float64(ns), ok
		},
		amend: func(_ *outcome, row *Row) {
			if row.Status == OK && row.Value == nil {
				row.Reason = "too few routes change in a round for this figure; raise churn.share"
			}
		},
	}
}

func clockError(t Trial) (float64, bool) { return float64(t.Churn.ClockError), true }

func updateRate(t Trial) (float64, bool) {
	return float64(t.Churn.Updates) / t.Churn.Took.Seconds(), t.Churn.Took > 0
}
