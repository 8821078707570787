package result

var latencyMeasure = measure{
	metrics: []metric{
		{name: "latency_p50", unit: "ns", of: latencyAt(0.5), summarize: series.median},
		{name: "latency_p99", unit: "ns", of: latencyAt(0.99), summarize: series.median},
		{name: "latency_p99.9", unit: "ns", of: latencyAt(0.999), summarize: series.median},
		{name: "loss", unit: "%", of: loss, summarize: series.mean},
	},
	holds:    func(t Trial) bool { return t.Frames != nil },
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
