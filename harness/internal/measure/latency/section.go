package latency

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/plot"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/report/chart"
	"github.com/fwdbench/fwdbench/harness/internal/report/page"
	"github.com/fwdbench/fwdbench/harness/internal/report/plots"
	"github.com/fwdbench/fwdbench/harness/internal/report/summary"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Section shows the median and its tail, and what a table and the mitigations add to a frame.
var Section = &page.Section{
	Tables: addTables, Plots: addPlots,
	Summary: []summary.Column{
		{Metric: analysis.LatencyP50.Name, Title: "Median latency", Noun: "median latency", Usual: true},
		{Metric: analysis.Loss.Name, Title: "Loss"},
	},
	Finding:   mitigationCost,
	Subject:   func(f *figure.Figure) string { return fmt.Sprintf("%d-byte frame, %s", f.Spec.FrameSize, f.Path) },
	Operation: "a forwarded frame",
	Settings: func(run *result.Run) string {
		return figure.English.Sprintf("%d probes a second", run.Profile.ProbeRate)
	},
	Method: page.Definition{Term: "Latency", Text: `runs from the tester's transmit timestamp to its receive timestamp.
		It includes the tester's own ports, which are never subtracted. Hardware timestamps mark a frame's start at both ends:
		this is RFC 1242's latency for bit forwarding devices, first bit in to first bit out. Software timestamps are taken before
		the first bit leaves and after the last arrives, so they read longer than either of its definitions.
		Unless a load is named, the router is idle.`},
	Departure: `RFC 2544 and RFC 8219 measure latency at the throughput rate, in 20 trials of 120 seconds each. The median latency
		here is that of an idle router, over all probes that the profile asks for. It is not an RFC 2544 or RFC 8219 latency.`,
}

func addTables(p *page.Page, cells []*figure.Figure) {
	unit := page.ScaleOf(cells)
	for _, f := range cells {
		l := p.Table(f, page.Title("Latency", f), unit.Unit).Add(f, p.Routes(f), f.Path)
		l.SetEstimate("median", unit, f)
		l.Set("p99", unit.Value(f.Other(analysis.LatencyP99.Name)))
		l.SetPathDifference(unit, f)
		l.Set("loss", f.Other(analysis.Loss.Name).Percent())
		l.Set("forwarded by", f.ForwardedBy)
	}
	for _, f := range figure.Others(cells, figure.TableCost) {
		heading := fmt.Sprintf("%s minus %s, %s", f.Table, f.Against().Table, f.Label(figure.Destinations))
		label := fmt.Sprintf("IPv%d, %d bytes, %s", f.Family, f.Spec.FrameSize, f.Path)
		p.Table(f, "What the table costs each frame", unit.Unit).Add(f, heading, label).Set("median (95% interval)", unit.Cost(f))
	}
}

func addPlots(s *plots.Set, cells []*figure.Figure) {
	k := s.Kind("Latency by percentile", "How long the slower frames take on an idle router. A line ends where a round has too few frames to go on.")
	// Each step along this axis leaves a tenth as many frames.
	x := chart.Axis{Label: "Percentile, log scale", Log: true, Ticks: []plot.Tick{
		{Value: 1, Label: "least"}, {Value: 2, Label: "50"}, {Value: 10, Label: "90"}, {Value: 100, Label: "99"},
		{Value: 1e3, Label: "99.9"}, {Value: 1e4, Label: "99.99"}, {Value: 1e5, Label: "99.999"},
	}}
	for _, p := range plots.Panels(plots.Timed(cells)) {
		k.AddLines(p, k.Title, x, chart.Axis{Label: "Latency", Log: true}, percentiles)
	}
	s.Costs(cells, "Median latency")
}

// percentiles takes the median over rounds at each, so that the points are the tables' figures.
func percentiles(f *figure.Figure) (points []chart.Point) {
	for _, q := range []float64{0, 0.5, 0.75, 0.9, 0.97, 0.99, 0.997, 0.999, 0.9999, 0.99999} {
		var rounds []float64
		for _, t := range f.Trials {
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

// mitigationCost gives the greatest cost to a frame, among figures of the most trustworthy clock that has one.
func mitigationCost(cells []*figure.Figure) string {
	costs := figure.Where(figure.Others(cells, figure.MitigationCost), func(f *figure.Figure) bool {
		return f.Rankable() && f.Verdict == string(analysis.Better) && (f.Sample.Metric.Exact || f.Clock() == figure.Measured)
	})
	if costs == nil {
		return ""
	}
	f := slices.MaxFunc(costs, func(a, b *figure.Figure) int {
		return cmp.Or(cmp.Compare(b.Clock(), a.Clock()), cmp.Compare(*a.Value, *b.Value))
	})
	where := f.Device
	if f.Emulated {
		where = "an emulated " + f.CPU
	}
	return fmt.Sprintf("A frame takes up to %s more with the default CPU mitigations than with %s, on %s (%s).",
		f.Text(), f.Mitigations, where, f.Label(figure.Kernel, figure.Path, figure.Family))
}
