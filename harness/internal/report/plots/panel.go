package plots

import (
	"cmp"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/report/chart"
)

const maxBars = 18

// A panel holds the figures of one plot.
type panel struct {
	figures []*figure.Figure
	along   []figure.Trait // what varies within a series
	labels  []figure.Trait // what names a series
	series  [][]*figure.Figure
}

// A layout says how figures are spread over plots.
type layout struct {
	along []figure.Trait // what varies within a series
	apart []figure.Trait // what never shares a plot
	keep  []figure.Trait // what the plot is there to compare
	limit int            // of series in a plot
}

var allTraits = slices.Concat(figure.OriginTraits, figure.CellTraits)

// panels never lets measured, emulated and counted figures meet, nor lookups by different methods.
func (l layout) panels(figures []*figure.Figure) (panels []panel) {
	type kind struct {
		nature    figure.Nature
		unit, key string
	}
	apart := append([]figure.Trait{figure.Method, figure.Measure}, l.apart...)
	groups := figure.Group(figures, func(f *figure.Figure) kind { return kind{f.Nature(), f.Unit, f.Key(apart)} })
	slices.SortStableFunc(groups, func(a, b []*figure.Figure) int { return cmp.Compare(a[0].Nature(), b[0].Nature()) })
	for _, group := range groups {
		panels = append(panels, l.split(group)...)
	}
	return panels
}

// split parts a crowded plot by its least interesting trait, again and again.
func (l layout) split(figures []*figure.Figure) (panels []panel) {
	if !slices.ContainsFunc(figures, (*figure.Figure).Usable) {
		return nil
	}
	across := figure.Without(allTraits, l.along...)
	p := panel{figures: figures, along: l.along, series: figure.Group(figures, func(f *figure.Figure) string { return f.Key(across) })}
	if len(p.series) <= l.limit {
		cell := figure.Varying(figures, figure.Without(figure.CellTraits, l.along...))
		if sizedByFamily(figures) {
			cell = figure.Without(cell, figure.FrameSize)
		}
		p.labels = slices.Concat(figure.Telling(figures, slices.Concat(cell, l.along), figure.Without(figure.OriginTraits, l.along...)), cell)
		return []panel{p}
	}

	last := slices.Concat([]figure.Trait{figure.Table, figure.Mitigations, figure.Kernel, figure.RunNumber, figure.Device, figure.CPU, figure.Path, figure.Algorithm}, l.keep)
	order := slices.Concat(figure.Without(figure.CellTraits, last...), figure.Without(last, l.keep...), []figure.Trait{figure.Host, figure.Firmware})
	var parts [][]*figure.Figure
	if varying := figure.Varying(figures, figure.Without(order, l.along...)); len(varying) > 0 {
		parts = figure.Group(figures, func(f *figure.Figure) string { return f.Trait(varying[0]) })
	} else {
		for some := range slices.Chunk(p.series, l.limit) {
			parts = append(parts, slices.Concat(some...))
		}
	}
	for _, part := range parts {
		panels = append(panels, l.split(part)...)
	}
	return panels
}

// sizedByFamily reports whether frames differ in size only as the families do, so that labels need not say.
func sizedByFamily(figures []*figure.Figure) bool {
	return figure.Telling(figures, byFamily, []figure.Trait{figure.FrameSize}) == nil
}

// subtitle says what all the figures share.
func (p panel) subtitle() string {
	traits := slices.Concat([]figure.Trait{figure.Device, figure.CPU, figure.Kernel}, figure.Without(figure.CellTraits, figure.Measure, figure.Family))
	if p.figures[0].Boot.Asked.Mitigations != "" {
		traits = slices.Insert(traits, 3, figure.Mitigations)
	}
	shared := p.figures[0].Label(figure.Without(traits, figure.Varying(p.figures, traits)...)...)
	if sizes := figure.Values(p.figures, figure.FrameSize); len(sizes) > 1 && sizedByFamily(p.figures) {
		return figure.Join(shared, "frames of "+figure.List(sizes)+" bytes")
	}
	return shared
}

var stamps = map[figure.Nature]string{
	figure.Emulated: "EMULATED: these figures are QEMU's, and say nothing about any hardware.",
	figure.Counted:  "EMULATED: counts of instructions, not time. They show that a cost exists, not its size.",
}

func (p panel) heading(title string) chart.Heading {
	if figure.Telling(p.figures, nil, byFamily) == nil {
		title = figure.Join(title, p.figures[0].Label(figure.Family))
	}
	return chart.Heading{Title: title, Subtitle: p.subtitle(), Stamp: stamps[p.figures[0].Nature()]}
}

// axis is in the figures' own unit.
func (p panel) axis(label string) chart.Axis {
	return chart.Axis{Label: label, Unit: p.figures[0].Unit}
}

func point(x float64, f *figure.Figure) chart.Point {
	return chart.Point{X: x, Y: *f.Value, Low: f.Low, High: f.High, AtLeast: !f.Rankable()}
}

// lines gathers the points of each series from its usable figures.
func (p panel) lines(points func(*figure.Figure) []chart.Point) (lines []chart.Series) {
	for _, series := range p.series {
		line := chart.Series{Label: series[0].Label(p.labels...)}
		for _, f := range figure.Where(series, (*figure.Figure).Usable) {
			line.Points = append(line.Points, points(f)...)
		}
		slices.SortStableFunc(line.Points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
		if line.Points != nil {
			lines = append(lines, line)
		}
	}
	return lines
}

// bars gives each figure one, labelled with the traits in last at the end.
func (p panel) bars(last ...figure.Trait) (bars []chart.Bar) {
	first := figure.Without(p.labels, last...)
	for _, group := range figure.Group(p.figures, func(f *figure.Figure) string { return f.Key(first) }) {
		for _, f := range group {
			bar := chart.Bar{Label: f.Label(slices.Concat(first, last)...), Text: f.Text()}
			if f.Usable() {
				bar.Point = new(point(0, f))
			}
			bars = append(bars, bar)
		}
	}
	return bars
}

// addLines adds a plot of lines, if any has a point.
func (s *Section) addLines(p panel, title string, x, y chart.Axis, lines func() []chart.Series) {
	var drawn []chart.Series
	if len(s.Plots) < maxPlots {
		if drawn = lines(); drawn == nil {
			return
		}
	}
	s.add(p, title, func(h chart.Heading) []byte { return chart.Lines(h, x, y, drawn) })
}

// addBars adds a bar for each figure, side by side for the traits in compared.
func (s *Section) addBars(figures []*figure.Figure, title, axis string, compared ...figure.Trait) {
	for _, p := range (layout{keep: compared, limit: maxBars}).panels(figures) {
		s.add(p, title, func(h chart.Heading) []byte { return chart.Bars(h, p.axis(axis), p.bars(compared...)) })
	}
}

// spanning sorts figures by how many values of x stand in their series: at least n, or else more than one.
func spanning(figures []*figure.Figure, across []figure.Trait, x func(*figure.Figure) string, n int) (long, short []*figure.Figure) {
	for _, series := range figure.Group(figures, func(f *figure.Figure) string { return f.Key(across) + f.Nature().String() }) {
		switch distinct := len(figure.Group(series, x)); {
		case distinct >= n && distinct == len(series):
			long = append(long, series...)
		case len(series) > 1:
			short = append(short, series...)
		}
	}
	return long, short
}
