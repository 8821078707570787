// Package plots chooses what a report draws, and only where there is data.
package plots

import (
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/report/chart"
	"github.com/fwdbench/fwdbench/harness/result"
)

// maxPlots in a section bound the report's size, whatever the matrix.
const maxPlots = 12

// A Section holds the plots of one kind.
type Section struct {
	Title, Intro string
	Plots        []Plot
	LeftOut      int // plots beyond maxPlots
}

// A Plot is one image, with what a reader must know about it.
type Plot struct {
	Title string
	SVG   []byte
	Notes []string
}

// Of returns the sections that the figures can fill.
func Of(figures []*figure.Figure) []*Section {
	d := &data{figures: figures, trials: map[cellOf][]*result.Trial{}}
	for _, group := range figure.Group(figures, func(f *figure.Figure) *result.Run { return f.Run }) {
		run := group[0].Run
		for i, t := range run.Trials {
			d.trials[cellOf{run, t.Cell}] = append(d.trials[cellOf{run, t.Cell}], &run.Trials[i])
		}
	}
	sections := []*Section{
		d.percentiles(), d.underLoad(), d.throughput(), d.lossCurves(),
		d.lookupDistribution(), d.tableSize(), d.kernels(), d.mitigations(), d.lookupShare(),
	}
	return slices.DeleteFunc(sections, func(s *Section) bool { return s.Plots == nil })
}

type data struct {
	figures []*figure.Figure
	trials  map[cellOf][]*result.Trial
}

type cellOf struct {
	run  *result.Run
	name string
}

func (d *data) trialsOf(f *figure.Figure) []*result.Trial { return d.trials[cellOf{f.Run, f.Cell}] }

// metric returns one metric of the cells of one measure.
func (d *data) metric(measure, name string) []*figure.Figure {
	return figure.Where(d.figures, func(f *figure.Figure) bool { return f.Measure == measure && f.Metric == name })
}

// add draws a panel, unless the section is full.
func (s *Section) add(p panel, title string, draw func(chart.Heading) []byte) {
	if len(s.Plots) == maxPlots {
		s.LeftOut++
		return
	}
	h := p.heading(title)
	s.Plots = append(s.Plots, Plot{Title: figure.Join(h.Title, h.Subtitle, h.Stamp), SVG: draw(h), Notes: p.notes()})
}

func (p panel) notes() (notes []string) {
	if differ := figure.Mismatches(p.figures, figure.Conditions); differ != nil {
		notes = append(notes, fmt.Sprintf("Not like for like: these also differ in %s.", figure.Describe(differ)))
	}
	for _, alike := range figure.Group(figure.Where(p.figures, (*figure.Figure).Usable), func(f *figure.Figure) string { return f.Caveat }) {
		if alike[0].Caveat != "" {
			notes = append(notes, alike[0].Caveat)
		}
	}
	missing := figure.Where(p.figures, func(f *figure.Figure) bool { return !f.Usable() && f.Status != result.OK })
	for _, alike := range figure.Group(missing, func(f *figure.Figure) result.Status { return f.Status }) {
		var names []string
		for _, f := range alike[:min(len(alike), 3)] {
			names = append(names, "“"+f.Label(slices.Concat(p.labels, p.along)...)+"”")
		}
		if len(alike) > len(names) {
			names = append(names, fmt.Sprint(len(alike)-len(names), " more"))
		}
		notes = append(notes, fmt.Sprintf("No figure (%s): %s.", alike[0].Status, figure.List(names)))
	}
	return notes
}
