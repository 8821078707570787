// Package figure sets the rows of several runs side by side: what tells them
// apart, which of them may be compared, and how they read.
package figure

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchmath"

	"github.com/fwdbench/fwdbench/harness/result"
)

// Instructions is the unit of a counting guest.
const Instructions = "instructions"

// A Figure is a result row with all that stands behind it.
type Figure struct {
	result.Row
	Run     *result.Run
	Boot    *result.Boot
	ByRound map[int]float64 // nil without a value
	Main    bool            // the first metric of its cell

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
		rows := run.Rows()
		for i, rounds := range run.ByRound(rows) {
			cell := cells[rows[i].Cell]
			f := &Figure{Row: rows[i], Run: run, Boot: &run.Boots[cell.Boot], ByRound: rounds, table: tables[cell.Table]}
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
func (f *Figure) Usable() bool {
	return f.Value != nil && (f.Status == result.OK || f.Status == result.GeneratorLimited)
}

// Rankable reports whether the figure has a value that is the router's own, and no mere bound.
func (f *Figure) Rankable() bool { return f.Value != nil && f.Status == result.OK && !f.AtLeast }

// TableSize is the number of routes of the figure's family in its table, installed or not.
func (f *Figure) TableSize() int {
	if f.Family == 6 {
		return f.table.IPv6
	}
	return f.table.IPv4
}

// Exact reports whether the figure is a count, so that one round is enough. The
// tail of a count of instructions is not exact: it holds timer interrupts.
func (f *Figure) Exact() bool {
	tail := strings.Contains(f.Metric, "_p9") || strings.HasSuffix(f.Metric, "_max") || f.Metric == "delay_variation"
	return f.Unit == "routes" || f.Unit == Instructions && !tail
}

// HigherIsBetter is true of rates and capacities, and false of costs and losses.
func (f *Figure) HigherIsBetter() bool {
	return strings.HasPrefix(f.Metric, "pdr") || strings.HasPrefix(f.Metric, "ndr") ||
		strings.HasSuffix(f.Metric, "_rate") || f.Metric == "routes_offloaded"
}

// TookTurns reports whether the rounds of two figures were interleaved, so that
// they can be paired. The devices of a lab are measured one after another.
func TookTurns(a, b *Figure) bool { return a.Run == b.Run && a.Device == b.Device }

// MinRounds is the fewest from which a median gets a 95% interval.
const MinRounds = 6

// An Estimate is a median over rounds.
type Estimate struct {
	Value     float64
	Low, High *float64 // of its 95% interval; nil with too few rounds
	Rounds    int
}

// Paired combines two figures in each round that both have, and returns the median.
func Paired(a, b *Figure, combine func(a, b float64) float64) Estimate {
	var values []float64
	for round, v := range a.ByRound {
		if other, ok := b.ByRound[round]; ok {
			values = append(values, combine(v, other))
		}
	}
	return Median(values)
}

// Median takes its interval from the ranks, as the rows do.
func Median(values []float64) Estimate {
	if len(values) == 0 {
		return Estimate{}
	}
	s := benchmath.AssumeNothing.Summary(benchmath.NewSample(values, &benchmath.DefaultThresholds), 0.95)
	e := Estimate{Value: s.Center, Rounds: len(values)}
	if e.Rounds >= MinRounds {
		e.Low, e.High = &s.Lo, &s.Hi
	}
	return e
}

// Excludes reports whether there is an interval, and v lies outside it.
func (e Estimate) Excludes(v float64) bool { return e.Low != nil && (v < *e.Low || v > *e.High) }

// Sample returns the figure of each round, lowest first.
func (f *Figure) Sample() []float64 { return slices.Sorted(maps.Values(f.ByRound)) }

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
