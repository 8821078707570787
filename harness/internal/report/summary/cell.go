package summary

import (
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

// A Cell is a figure, and its ratio to that of the kernel path.
type Cell struct {
	*figure.Figure
	Shown, Interval, Workload string
	Ratio, RatioInterval      string
}

// A baselineKey is shared by the cells of one boot that differ in their path alone.
type baselineKey struct {
	boot         *result.Boot
	cell, metric string
}

var butForPath = figure.Without(figure.CellTraits, figure.Path)

func baselineOf(f *figure.Figure) baselineKey {
	return baselineKey{f.Boot, f.Key(butForPath), f.Metric}
}

func kernelFigures(figures []*figure.Figure) map[baselineKey]*figure.Figure {
	found := map[baselineKey]*figure.Figure{}
	for _, f := range figures {
		if f.Path == "kernel" {
			found[baselineOf(f)] = f
		}
	}
	return found
}

// scaleOf gives the figures of a column one unit.
func scaleOf(column []*figure.Figure) (scale figure.Scale) {
	largest := 0.0
	for _, f := range figure.Where(column, (*figure.Figure).Usable) {
		largest = max(largest, *f.Value)
		scale = figure.ScaleFor(f.Unit, largest)
	}
	return scale
}

func newCell(f *figure.Figure, scale figure.Scale, baselines map[baselineKey]*figure.Figure) *Cell {
	if f == nil {
		return nil
	}
	c := &Cell{Figure: f}
	if f.Usable() {
		c.Shown = map[bool]string{true: "at least "}[f.AtLeast] + scale.Number(*f.Value) + scale.Suffix()
	}
	if !f.Rankable() {
		return c
	}
	if f.Low != nil && f.High != nil {
		c.Interval = scale.Number(*f.Low) + " to " + scale.Number(*f.High)
	}
	switch kernel := baselines[baselineOf(f)]; {
	case kernel == f:
		c.RatioInterval = "baseline"
	case kernel != nil && kernel.Rankable() && kernel.Trait(figure.Routes) == f.Trait(figure.Routes) && !slices.Contains(kernel.Sample(), 0):
		c.setRatio(figure.Paired(f, kernel, func(v, base float64) float64 { return v / base }))
	}
	return c
}

func (c *Cell) setRatio(e figure.Estimate) {
	if e.Rounds == 0 {
		return
	}
	format := "%.2f"
	if e.Value >= 10 {
		format = "%.1f"
	} else if e.Value < 0.1 && e.Value > 0 {
		format = "%#.2g"
	}
	number := func(v float64) string { return fmt.Sprintf(format, v) }
	c.Ratio = number(e.Value) + "×"
	if e.Low != nil {
		c.RatioInterval = number(*e.Low) + " to " + number(*e.High)
	} else if !c.Exact() {
		c.RatioInterval = "no interval"
	}
}
