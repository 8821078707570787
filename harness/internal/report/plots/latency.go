package plots

import (
	"gonum.org/v1/plot"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/report/chart"
	"github.com/fwdbench/fwdbench/harness/result"
)

var byFamily = []figure.Trait{figure.Family}

// timed leaves out counts, whose spread is the guest's timer and not the router's.
func timed(figures []*figure.Figure) []*figure.Figure {
	return figure.Where(figures, func(f *figure.Figure) bool { return f.Nature() != figure.Counted })
}

// percentiles stretches the tail: each step along the axis leaves a tenth as many frames.
func (d *data) percentiles() *Section {
	s := &Section{
		Title: "Latency by percentile",
		Intro: "How long the slower frames take on an idle router. A line ends where a round has too few frames to go on.",
	}
	x := chart.Axis{Label: "Percentile, log scale", Log: true, Ticks: []plot.Tick{
		{Value: 1, Label: "least"}, {Value: 2, Label: "50"}, {Value: 10, Label: "90"}, {Value: 100, Label: "99"},
		{Value: 1e3, Label: "99.9"}, {Value: 1e4, Label: "99.99"}, {Value: 1e5, Label: "99.999"},
	}}
	for _, p := range (layout{apart: byFamily, limit: chart.MaxSeries}).panels(timed(d.metric(result.Latency, "latency_p50"))) {
		y := p.axis("Latency")
		y.Log = true
		s.addLines(p, s.Title, x, y, func() []chart.Series { return p.lines(d.percentilesOf) })
	}
	return s
}

// percentilesOf takes the median over rounds at each, so that the points are the tables' figures.
func (d *data) percentilesOf(f *figure.Figure) (points []chart.Point) {
	for _, q := range []float64{0, 0.5, 0.75, 0.9, 0.97, 0.99, 0.997, 0.999, 0.9999, 0.99999} {
		var rounds []float64
		for _, t := range d.trialsOf(f) {
			ns, ok := t.Frames.Latency.Quantile(q)
			if !ok {
				return points
			}
			rounds = append(rounds, float64(ns))
		}
		points = append(points, chart.Point{X: 1 / (1 - q), Y: analysis.Median.Of(rounds)})
	}
	return points
}

func (d *data) underLoad() *Section {
	s := &Section{Title: "Latency against load", Intro: "What a frame waits while the router carries other traffic."}
	s.addAgainstLoad(d.metric(result.LoadedLatency, "latency_p50"), "Median latency against load", "Latency", true)
	s.addAgainstLoad(d.metric(result.LoadedLatency, "latency_p99"), "99th percentile of latency against load", "Latency", true)
	return s
}

func (d *data) lossCurves() *Section {
	s := &Section{Title: "Loss against load", Intro: "The share of frames that did not come back, at each offered rate."}
	s.addAgainstLoad(d.metric(result.LossCurve, "loss"), s.Title, "Loss", false)
	return s
}

func (s *Section) addAgainstLoad(figures []*figure.Figure, title, label string, log bool) {
	for _, p := range (layout{along: []figure.Trait{figure.LoadPercent}, apart: byFamily, limit: chart.MaxSeries}).panels(figures) {
		y := p.axis(label)
		y.Log = log
		s.addLines(p, title, chart.Axis{Label: "Offered load", Unit: "pps"}, y, func() []chart.Series {
			return p.lines(func(f *figure.Figure) []chart.Point {
				if f.Load == nil {
					return nil
				}
				return []chart.Point{point(float64(*f.Load), f)}
			})
		})
	}
}
