package result

import "github.com/aclements/go-moremath/stats"

// A metric is a figure that each trial of some kind yields.
type metric struct {
	name, unit string
	of         func(Trial) (value float64, ok bool)
	summarize  func(series) estimate
}

// metrics lists them by what the cell measures, the median first.
var metrics = map[string][]metric{
	Latency: {
		{"latency_p50", "ns", latencyAt(0.5), series.median},
		{"latency_p99", "ns", latencyAt(0.99), series.median},
		{"latency_p99.9", "ns", latencyAt(0.999), series.median},
		{"loss", "%", loss, series.mean},
	},
	Lookup: {
		{"lookup_p50", "ns", medianLookup, series.median},
	},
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

// medianLookup is the time of one lookup in the middle batch, less the timer's own.
func medianLookup(t Trial) (float64, bool) {
	var batches stats.Sample
	for _, ns := range t.Lookups.Nanos {
		batches.Xs = append(batches.Xs, float64(ns))
	}
	return (batches.Quantile(0.5) - float64(t.Lookups.Overhead)) / float64(t.Lookups.Batch), len(batches.Xs) > 0
}
