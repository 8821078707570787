package plots

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/report/chart"
	"github.com/fwdbench/fwdbench/harness/result"
)

func (d *data) throughput() *Section {
	s := &Section{
		Title: "Throughput against frame size",
		Intro: "The partial-drop rate (PDR). The line rate is drawn where the port has a real speed.",
	}
	rates := figure.Where(d.metric(result.Throughput, "pdr"), func(f *figure.Figure) bool { return f.FrameSize != nil })
	for _, p := range (layout{along: []figure.Trait{figure.FrameSize}, apart: byFamily, limit: chart.MaxSeries}).panels(rates) {
		sizes := figure.Values(p.figures, figure.FrameSize)
		if len(sizes) == 1 {
			s.add(p, "Throughput", func(h chart.Heading) []byte { return chart.Bars(h, p.axis("PDR"), p.barsAndLineRates()) })
			continue
		}
		x := chart.Axis{Label: "Frame size in bytes, log scale", Log: true, Ticks: sizeTicks(sizes)}
		y := p.axis("PDR")
		y.Log = p.lineRates() != nil // which can be a hundred times what a kernel forwards
		s.addLines(p, s.Title, x, y, func() []chart.Series {
			return append(p.lineRates(), p.lines(func(f *figure.Figure) []chart.Point { return []chart.Point{point(float64(*f.FrameSize), f)} })...)
		})
	}
	return s
}

// sizeTicks labels the sizes that were measured, as far as there is room.
func sizeTicks(sizes []string) (ticks []plot.Tick) {
	for _, size := range sizes {
		bytes, _ := strconv.ParseFloat(size, 64)
		ticks = append(ticks, plot.Tick{Value: bytes, Label: size})
	}
	slices.SortFunc(ticks, func(a, b plot.Tick) int { return cmp.Compare(a.Value, b.Value) })
	return slices.CompactFunc(ticks, func(a, b plot.Tick) bool { return max(a.Value/b.Value, b.Value/a.Value) < 1.15 })
}

// lineRates returns a series for each speed of port.
func (p panel) lineRates() (lines []chart.Series) {
	const preambleAndGap = 20
	speed := func(f *figure.Figure) string {
		mbps := math.Round(*f.LineRate * float64(*f.FrameSize+preambleAndGap) * 8 / 1e6)
		return figure.Quantity(mbps*1e6, "bit/s")
	}
	for _, alike := range figure.Group(figure.Where(p.figures, func(f *figure.Figure) bool { return f.LineRate != nil }), speed) {
		line := chart.Series{Label: "line rate at " + speed(alike[0]), Reference: true}
		for _, f := range alike {
			line.Points = append(line.Points, chart.Point{X: float64(*f.FrameSize), Y: *f.LineRate})
		}
		slices.SortFunc(line.Points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
		line.Points = slices.Compact(line.Points)
		lines = append(lines, line)
	}
	return lines
}

func (p panel) barsAndLineRates() []chart.Bar {
	bars := p.bars(figure.Path)
	for _, line := range p.lineRates() {
		rate := line.Points[0]
		bars = append(bars, chart.Bar{Label: line.Label, Text: figure.Quantity(rate.Y, "pps"), Point: &rate, Reference: true})
	}
	return bars
}
