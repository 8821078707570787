// Package figure sets the rows of several runs side by side: what tells them
// apart, which of them may be compared, and how they read.
package figure

import (
	"cmp"
	"strconv"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

// A Figure is a result row with all that stands behind it.
type Figure struct {
	rows.Row
	Run    *result.Run
	Boot   *result.Boot
	Sample analysis.Sample // has no rounds without a value
	Main   bool            // the first metric of its cell

	runs   []*result.Run // Run, or all that it was pooled from
	table  result.Table
	traits map[Trait]string
}

// Of returns the figures of the runs, in the order of their rows.
func Of(runs ...*result.Run) []*Figure {
	var all []*Figure
	for n, run := range runs {
		cells := map[string]result.Cell{}
		for _, c := range run.Cells {
			cells[c.Name] = c
		}
		tables := map[string]result.Table{}
		for _, t := range run.Tables {
			tables[t.Name] = t
		}
		rows := rows.Of(run)
		for i, row := range rows {
			cell := cells[row.Cell]
			f := &Figure{Row: row, Run: run, Boot: &run.Boots[cell.Boot], Sample: row.Basis(), runs: runs[n : n+1], table: tables[cell.Table]}
			if f.Main = i == 0 || rows[i-1].Cell != f.Cell; f.Main {
				f.traits = traitsOf(f, cell)
				f.traits[RunNumber] = strconv.Itoa(n + 1)
			} else {
				f.traits = all[len(all)-1].traits
			}
			all = append(all, f)
		}
	}
	fillInMethods(all)
	return all
}

// fillInMethods lets a lookup that could not be timed stand with the others of its boot.
func fillInMethods(figures []*Figure) {
	lookups := Where(figures, func(f *Figure) bool { return f.Measure == result.Lookup })
	for _, boot := range Group(lookups, func(f *Figure) *result.Boot { return f.Boot }) {
		if methods := Values(boot, Method); methods != nil {
			for _, f := range boot {
				f.traits[Method] = cmp.Or(f.traits[Method], methods[0])
			}
		}
	}
}

// A Nature says what kind of clock is behind a figure. Figures of different
// natures are never compared, and never share a table or a plot.
type Nature int

// The natures, the most trustworthy first.
const (
	Measured Nature = iota
	Emulated
	Counted // emulated too, and in instructions
)

func (n Nature) String() string { return [...]string{"measured", "emulated", "counted"}[n] }

// Nature returns the figure's.
func (f *Figure) Nature() Nature {
	switch {
	case f.Boot.Counted:
		return Counted
	case f.Emulated:
		return Emulated
	}
	return Measured
}

// Usable reports whether the figure has a value to show, if only the generator's limit.
func (f *Figure) Usable() bool { return f.Value != nil }

// Rankable reports whether the figure has a value that is the router's own, and no mere bound.
func (f *Figure) Rankable() bool {
	return f.Value != nil && f.Status != result.GeneratorLimited && !f.AtLeast
}

// TableSize is the number of routes of the figure's family in its table, installed or not.
func (f *Figure) TableSize() int {
	if f.Family == 6 {
		return f.table.IPv6
	}
	return f.table.IPv4
}

// OfSample reports whether the profile took only a sample of the figure's table.
func (f *Figure) OfSample() bool { return f.Run.IsSample(f.table) }

// Where returns the figures that keep accepts.
func Where(figures []*Figure, keep func(*Figure) bool) (kept []*Figure) {
	for _, f := range figures {
		if keep(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

// Group gathers the figures that share a key, in the order of first appearance.
func Group[K comparable](figures []*Figure, key func(*Figure) K) (groups [][]*Figure) {
	index := map[K]int{}
	for _, f := range figures {
		k := key(f)
		i, ok := index[k]
		if !ok {
			i, index[k], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	return groups
}
