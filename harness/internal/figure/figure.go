// Package figure sets the rows of several runs side by side: what tells them
// apart, which of them may be compared, and how they read.
package figure

import (
	"maps"
	"slices"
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

	traits map[Trait]string
}

// Of returns the figures of the runs, in the order of their rows.
func Of(runs ...*result.Run) []*Figure {
	var all []*Figure
	for _, run := range runs {
		cells := map[string]result.Cell{}
		for _, c := range run.Cells {
			cells[c.Name] = c
		}
		rows := run.Rows()
		for i, rounds := range run.ByRound(rows) {
			cell := cells[rows[i].Cell]
			f := &Figure{Row: rows[i], Run: run, Boot: &run.Boots[cell.Boot], ByRound: rounds}
			if f.Main = i == 0 || rows[i-1].Cell != f.Cell; f.Main {
				f.traits = traitsOf(f, cell)
			} else {
				f.traits = all[len(all)-1].traits
			}
			all = append(all, f)
		}
	}
	return all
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

func (n Nature) String() string {
	return [...]string{"measured", "emulated", "counted in instructions"}[n]
}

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

// Usable reports whether the figure has a value that holds, if only as a lower bound.
func (f *Figure) Usable() bool { return f.Status == result.OK && f.Value != nil }

// Exact reports whether one round is enough. The upper percentiles of a count
// are not exact: they hold timer interrupts.
func (f *Figure) Exact() bool {
	return f.Unit == Instructions && !strings.Contains(f.Metric, "_p9") && f.Metric != "latency_max"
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
