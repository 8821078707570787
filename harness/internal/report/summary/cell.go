package summary

import (
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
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

func (s *Summary) newCell(f *figure.Figure, scale figure.Scale, baselines map[baselineKey]*figure.Figure) *Cell {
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
	if f.Low != nil && f.High != nil && *f.Low != *f.High {
		c.Interval = scale.Number(*f.Low) + " to " + scale.Number(*f.High)
	}
	switch kernel := baselines[baselineOf(f)]; {
	case f.Metric == loss.metric:
	case kernel == f:
		c.RatioInterval = "baseline"
	case kernel != nil && kernel.Rankable() && figure.Unlike(kernel, f) == "" && !slices.Contains(kernel.Sample.Values(), 0):
		c.setRatio(analysis.Compare(kernel.Sample, f.Sample, s.among))
	}
	return c
}

func (c *Cell) setRatio(d analysis.Difference) {
	format := "%.2f"
	if d.Ratio >= 10 {
		format = "%.1f"
	} else if d.Ratio < 0.1 && d.Ratio > 0 {
		format = "%#.2g"
	}
	number := func(v float64) string { return fmt.Sprintf(format, v) }
	c.Ratio = number(d.Ratio) + "×"
	switch i := d.RatioInterval(); {
	case i == nil:
		c.RatioInterval = "no interval"
	case d.Test != analysis.Exact:
		c.RatioInterval = number(i.Low) + " to " + number(i.High)
	}
}
