// Package figure sets the rows of several runs side by side: what tells them
// apart, which of them may be compared, and how they read.
package figure

import (
	"cmp"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

// The metrics that a cell of any measurement may have: its main one, less that of another cell.
const (
	TableCost      = "table_cost"
	SetupCost      = "setup_cost"
	MitigationCost = "mitigation_cost"
)

// A Figure is a result row with all that stands behind it.
type Figure struct {
	*rows.Row
	*cell
	Sample analysis.Sample // has no rounds without a value
	Main   bool            // the first metric of its cell

	runs []*result.Run // Run, or all that it was pooled from
}

// A cell is what its figures share.
type cell struct {
	Run        *result.Run
	Boot       *result.Boot
	Spec       *result.Cell
	RouteTable *result.Table
	Trials     []*result.Trial

	dimensions map[Dimension]string
	figures    []*Figure
	others     map[string]*cell // of the run, by name
}

// Of returns the figures of the runs, in the order of their rows.
func Of(runs ...*result.Run) (all []*Figure) {
	for n, run := range runs {
		cells := cellsOf(run)
		derived := rows.Of(run)
		for i, row := range derived {
			c := cells[row.Cell]
			f := &Figure{Row: &derived[i], cell: c, Sample: row.Basis(), Main: c.figures == nil, runs: runs[n : n+1]}
			if f.Main {
				c.dimensions = dimensionsOf(f, n+1)
			}
			all, c.figures = append(all, f), append(c.figures, f)
		}
	}
	// A lookup that could not be timed has no method, and stands with the others of its boot.
	for _, boot := range Group(Where(all, func(f *Figure) bool { return f.Algorithm != "" }), func(f *Figure) *result.Boot { return f.Boot }) {
		if methods := Values(boot, Method); methods != nil {
			for _, f := range boot {
				f.dimensions[Method] = cmp.Or(f.dimensions[Method], methods[0])
			}
		}
	}
	return all
}

func cellsOf(run *result.Run) map[string]*cell {
	cells, tables := map[string]*cell{}, map[string]*result.Table{}
	for i, t := range run.Tables {
		tables[t.Name] = &run.Tables[i]
	}
	for i, c := range run.Cells {
		cells[c.Name] = &cell{
			Run: run, Boot: &run.Boots[c.Boot], Spec: &run.Cells[i], RouteTable: cmp.Or(tables[c.Table], &result.Table{}), others: cells,
		}
	}
	for i, t := range run.Trials {
		cells[t.Cell].Trials = append(cells[t.Cell].Trials, &run.Trials[i])
	}
	return cells
}

// Metrics returns all figures of the cell, the main one first.
func (f *Figure) Metrics() []*Figure { return f.figures }

// Other returns another metric of the cell. If there is none, its Metric is empty and it has no value.
func (f *Figure) Other(metric string) *Figure {
	if i := slices.IndexFunc(f.figures, func(f *Figure) bool { return f.Metric == metric }); i >= 0 {
		return f.figures[i]
	}
	return &Figure{Row: &rows.Row{}, cell: f.cell}
}

// Against returns the main figure of the cell that f is compared with, or nil.
func (f *Figure) Against() *Figure {
	if c := f.others[f.Baseline]; c != nil {
		return c.figures[0]
	}
	return nil
}

// A ClockKind says what timed a figure. Figures of different kinds are never
// compared, and never share a table or a plot.
type ClockKind int

// The kinds of clock, the most trustworthy first.
const (
	Measured ClockKind = iota
	Emulated
	Counted // emulated too, and in instructions
)

func (k ClockKind) String() string { return [...]string{"measured", "emulated", "counted"}[k] }

// Warning is what must be said wherever such a figure is shown. A measured one needs none.
func (k ClockKind) Warning() string {
	return [...]string{
		Emulated: "EMULATED: these figures are QEMU's, and say nothing about any hardware.",
		Counted:  "EMULATED: these are counts of instructions, not time. They show that a cost exists, not its size.",
	}[k]
}

// ClockOf returns the kind of a boot's clock.
func ClockOf(b *result.Boot) ClockKind {
	switch {
	case b.Counted:
		return Counted
	case b.Emulated:
		return Emulated
	}
	return Measured
}

// Clock returns the kind that timed the figure.
func (f *Figure) Clock() ClockKind { return ClockOf(f.Boot) }

// Usable reports whether the figure has a value to show, if only the generator's limit.
func (f *Figure) Usable() bool { return f.Value != nil }

// Rankable reports whether the figure has a value that is the router's own, and no mere bound.
func (f *Figure) Rankable() bool {
	return f.Value != nil && f.Status != result.GeneratorLimited && !f.AtLeast
}

// TableSize is the number of routes of the figure's family in its table, installed or not.
func (f *Figure) TableSize() int {
	if f.Family == 6 {
		return f.RouteTable.IPv6
	}
	return f.RouteTable.IPv4
}

// OfSample reports whether the profile took only a sample of the figure's table.
func (f *Figure) OfSample() bool { return f.Run.IsSample(*f.RouteTable) }

// Where returns the items that keep accepts.
func Where[S ~[]T, T any](items S, keep func(T) bool) (kept S) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Others returns that metric of each of the cells that has it.
func Others(cells []*Figure, metric string) (found []*Figure) {
	for _, f := range cells {
		if other := f.Other(metric); other.Metric != "" {
			found = append(found, other)
		}
	}
	return found
}

// Group gathers the items that share a key, in the order of first appearance.
func Group[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, ok := index[k]
		if !ok {
			i, index[k], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// Distinct returns each text that the items give, once, in the order of first appearance. Empty ones are left out.
func Distinct[T any](items []T, text func(T) string) (texts []string) {
	seen := map[string]bool{"": true}
	for _, item := range items {
		if t := text(item); !seen[t] {
			seen[t], texts = true, append(texts, t)
		}
	}
	return texts
}
