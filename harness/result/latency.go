package result

import "github.com/fwdbench/fwdbench/harness/internal/analysis"

var latencyMeasure = measure{
	metrics: []metric{
		{Metric: analysis.LatencyP50, of: latencyAt(0.5)},
		{Metric: analysis.LatencyP99, of: latencyAt(0.99)},
		{Metric: analysis.LatencyP999, of: latencyAt(0.999)},
		{Metric: analysis.Loss, of: loss},
	},
	holds:    func(t Trial) bool { return t.Frames != nil },
	lossy:    (*outcome).losesFrames,
	describe: func(_ *outcome, row *Row) { row.Load = new(0) },
}

func latencyAt(quantile float64) func(Trial) (float64, bool) {
	return func(t Trial) (float64, bool) {
		ns, ok := t.Frames.Latency.Quantile(quantile)
		return float64(ns), ok
	}
}

func loss(t Trial) (float64, bool) {
	return 100 * float64(t.Frames.Lost) / float64(t.Frames.Sent), t.Frames.Sent > 0
}
