package plots

import (
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/report/chart"
	"github.com/fwdbench/fwdbench/harness/result"
)

func (d *data) lookupDistribution() *Section {
	s := &Section{
		Title: "Distribution of lookups",
		Intro: "Independent lookups alone, from their 1st to their 99th percentile. Each sample is the mean of a batch, less the timer's own cost.",
	}
	for _, p := range (layout{apart: byFamily, limit: chart.MaxSeries}).panels(timed(figure.ByDefault(d.metric(result.Lookup, "lookup_p50")))) {
		x := p.axis("One lookup")
		x.Log = true
		s.addLines(p, s.Title, x, chart.Axis{Label: "Samples at or below", Unit: "%"}, func() []chart.Series { return p.lines(d.distributionOf) })
	}
	return s
}

// distributionOf pools the samples of all rounds.
func (d *data) distributionOf(f *figure.Figure) (points []chart.Point) {
	var samples []float64
	for _, t := range d.trialsOf(f) {
		for _, ns := range t.Lookups.Nanos {
			samples = append(samples, float64(ns-t.Lookups.Overhead)/float64(t.Lookups.Batch))
		}
	}
	slices.Sort(samples)
	for _, percent := range []int{1, 5, 10, 25, 50, 75, 90, 95, 99} {
		points = append(points, chart.Point{X: samples[len(samples)*percent/100], Y: float64(percent)})
	}
	return points
}

func (d *data) lookupShare() *Section {
	s := &Section{
		Title: "The lookup's share of latency",
		Intro: "The lookup, timed alone, as a share of a frame's whole trip from the tester and back.",
	}
	shares := d.metric(result.Lookup, "lookup_latency_share")
	if shares == nil { // counts, or a run without dependent lookups
		shares = d.metric(result.Lookup, "lookup_share")
	}
	s.addBars(figure.ByDefault(shares), s.Title, "Share of the median latency", figure.Table)
	return s
}
