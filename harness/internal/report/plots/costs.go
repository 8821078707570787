package plots

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/report/chart"
	"github.com/fwdbench/fwdbench/harness/result"
)

// costs are the figures that tables and kernels are compared by.
var costs = []struct{ measure, metric, name string }{
	{result.Latency, "latency_p50", "Median latency"},
	{result.Lookup, "lookup_latency", "Lookup latency"},
	{result.Lookup, "lookup_p50", "Independent lookup"},
}

// tableSize draws a curve through three sizes or more, and bars for fewer.
func (d *data) tableSize() *Section {
	s := &Section{Title: "Cost against table size", Intro: "The same router and traffic pattern, with more and more routes."}
	size := func(f *figure.Figure) string { return strconv.Itoa(f.TableSize()) }
	for _, cost := range costs {
		figures := figure.Where(figure.ByDefault(d.metric(cost.measure, cost.metric)), func(f *figure.Figure) bool { return f.TableSize() > 0 })
		curves, few := spanning(figures, figure.Without(allTraits, figure.Table), size, 3)
		for _, p := range (layout{along: []figure.Trait{figure.Table}, apart: byFamily, limit: chart.MaxSeries}).panels(curves) {
			s.addLines(p, cost.name+" against table size", chart.Axis{Label: "Routes", Log: true}, p.axis(cost.name), func() []chart.Series {
				return p.lines(func(f *figure.Figure) []chart.Point { return []chart.Point{point(float64(f.TableSize()), f)} })
			})
		}
		slices.SortStableFunc(few, func(a, b *figure.Figure) int {
			return cmp.Or(cmp.Compare(a.Family, b.Family), cmp.Compare(a.TableSize(), b.TableSize()))
		})
		s.addBars(few, cost.name+" by table", cost.name, figure.Table)
	}
	return s
}

func (d *data) kernels() *Section {
	s := &Section{Title: "Cost across kernels", Intro: "The same device, table and traffic under each kernel."}
	across := figure.Without(allTraits, figure.Kernel, figure.RunNumber)
	for _, cost := range costs {
		var figures []*figure.Figure
		for _, series := range figure.Group(figure.ByDefault(d.metric(cost.measure, cost.metric)), func(f *figure.Figure) string { return f.Key(across) + f.Nature().String() }) {
			if len(figure.Values(series, figure.Kernel)) > 1 {
				figures = append(figures, series...)
			}
		}
		s.addBars(figures, cost.name+" by kernel", cost.name, figure.Kernel)
	}
	return s
}

func (d *data) mitigations() *Section {
	s := &Section{
		Title: "Cost of each mitigation setting",
		Intro: "The figure with the default mitigations, minus that with the setting. A setting that changed nothing on a CPU has no figure.",
	}
	names := map[string]string{result.Latency: "a forwarded frame", result.Lookup: "a lookup"}
	figures := figure.Where(d.figures, func(f *figure.Figure) bool { return f.Metric == "mitigation_cost" })
	for _, alike := range figure.Group(figures, func(f *figure.Figure) string { return f.Measure }) {
		title := "What the mitigations cost " + cmp.Or(names[alike[0].Measure], "in "+alike[0].Measure)
		s.addBars(alike, title, "Default minus setting", figure.CPU, figure.Mitigations)
	}
	return s
}
