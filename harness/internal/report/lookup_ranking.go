package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

// addFastest ranks the algorithms under each workload, by the rows of one metric.
func (p *page) addFastest(run *result.Run, title string, lookups []rows.Row) {
	contests := contestsOf(run, lookups)
	if contests == nil {
		return
	}
	among := 0 // any two of a contest may come first
	for _, c := range contests {
		among += len(c.ranking) * (len(c.ranking) - 1) / 2
	}
	s := p.plainSection(title, lookups[0].Emulated, "best", "against fib", "against the next")
	for _, c := range contests {
		row := c.ranking[0]
		heading := workloadOf(row)
		if *row.LookupCPUs > 1 {
			heading += fmt.Sprintf(", %d CPUs", *row.LookupCPUs)
		}
		if row.Findings = nil; c.fibApart {
			row.Caveat = "fib is not ranked: it was timed through the whole BPF helper, and the others bare. " +
				"Run this again on Linux 6.5 or later, where they share one entry."
		}
		p.addUnder(s, heading, row.Table, row, c.figures(among)...)
	}
}

// A contest is the algorithms that had one workload and went through one entry.
type contest struct {
	ranking  []rows.Row // the fastest first
	fibApart bool       // it had the workload too, by another entry
}

func contestsOf(run *result.Run, lookups []rows.Row) (contests []contest) {
	var order []result.Cell
	cells, rivals := cellsByName(run), map[result.Cell][]rows.Row{}
	for _, row := range lookups {
		if row.Value == nil {
			continue
		}
		workload := cells[row.Cell]
		workload.Name, workload.Algorithm = "", ""
		if rivals[workload] == nil {
			order = append(order, workload)
		}
		rivals[workload] = append(rivals[workload], row)
	}
	for _, workload := range order {
		c := contest{ranking: rivals[workload]}
		if slices.ContainsFunc(c.ranking, rows.Row.Bare) {
			c.ranking = slices.DeleteFunc(c.ranking, func(r rows.Row) bool { return !r.Bare() })
			c.fibApart = len(c.ranking) < len(rivals[workload])
		}
		slices.SortStableFunc(c.ranking, func(a, b rows.Row) int { return cmp.Compare(*a.Value, *b.Value) })
		if len(c.ranking) > 1 || c.fibApart {
			contests = append(contests, c)
		}
	}
	return contests
}

// figures names a winner, and gives a ratio, only where the rounds bear it out.
func (c contest) figures(among int) []string {
	first := c.ranking[0]
	if len(c.ranking) == 1 {
		return []string{absent, absent, absent}
	}
	beats := func(other rows.Row) bool {
		return analysis.Compare(other.Basis(), first.Basis(), among).Verdict == analysis.Better
	}
	ratio := func(other rows.Row) string {
		if !beats(other) || *first.Value <= 0 {
			return "none shown"
		}
		return fmt.Sprintf("%.2fx", *other.Value / *first.Value)
	}
	best, fib, next := first.Algorithm, absent, c.ranking[1]
	for _, other := range c.ranking[1:] {
		if !beats(other) {
			best += " or " + other.Algorithm
		}
		if other.Algorithm == result.FIB {
			fib = ratio(other)
		}
	}
	return []string{best, fib, next.Algorithm + ": " + ratio(next)}
}
