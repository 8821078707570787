package result

import (
	"cmp"
	"fmt"

	"github.com/fwdbench/fwdbench/offload"
)

// Rows derives the run's figures, one row for each cell and metric.
//
// A path is compared with the kernel path on the same table. The kernel path and
// the lookup are compared with themselves on the smallest table. Three metrics are
// such differences of the median themselves: table_cost against the smallest table,
// setup_cost against a router with no rule or dead link, and mitigation_cost against
// the default boot.
func (r *Run) Rows() []Row {
	byName, byPlace := map[string]*outcome{}, map[Cell]*outcome{}
	for _, c := range r.Cells {
		o := &outcome{run: r, cell: c}
		byName[c.Name], byPlace[place(c)] = o, o
	}
	for _, t := range r.Trials {
		byName[t.Cell].trials = append(byName[t.Cell].trials, t)
	}

	rows := []Row{}
	for _, c := range r.Cells {
		o := byName[c.Name]
		// like finds the other cell that differs from c by that change alone.
		like := func(change func(*Cell)) *outcome {
			other := place(c)
			if change(&other); other == place(c) {
				return nil
			}
			return byPlace[other]
		}
		onKernel := like(func(c *Cell) { c.Path = "kernel" })
		onSmallest := like(func(c *Cell) { c.Table = r.smallestTable(c.Family) })
		byDefault := like(func(c *Cell) { c.Boot = r.defaultBoot(c.Boot) })

		kind, baseline := measures[c.Measure], onKernel
		switch {
		case c.Measure == Capacity || c.Measure == Install && c.Path == "kernel":
			baseline, byDefault = nil, nil
		case c.Path == "kernel" || c.Measure == Lookup:
			baseline = onSmallest
		}
		if kind.baseline != nil {
			baseline = cmp.Or(like(kind.baseline), baseline)
		}
		for _, m := range kind.metrics {
			if m.applies != nil && !m.applies(o) {
				continue
			}
			row := r.row(o, m, baseline)
			if m.amend != nil {
				m.amend(o, &row)
			}
			rows = append(rows, row)
		}
		median := kind.metrics[0]
		if c.Measure == Latency && onSmallest != nil {
			rows = append(rows, differenceAsValue(r.row(o, median, onSmallest), "table_cost", onSmallest, "on "+onSmallest.cell.Table))
		}
		if plain := like(func(c *Cell) { c.Variant = offload.Variant{} }); plain != nil {
			rows = append(rows, differenceAsValue(r.row(o, median, plain), "setup_cost", plain, "on a plain router"))
		}
		if byDefault != nil {
			rows = append(rows, mitigationCost(r.row(o, median, byDefault), byDefault))
		}
	}
	return rows
}

// place is a cell without what follows from its place in the matrix.
func place(c Cell) Cell {
	c.Name, c.WorkingSet = "", 0
	return c
}

// smallestTable names the table with the fewest routes of the family, but some.
func (r *Run) smallestTable(family int) string {
	name, fewest := "", 0
	for _, t := range r.Tables {
		n := t.IPv4
		if family == 6 {
			n = t.IPv6
		}
		if n > 0 && (name == "" || n < fewest) {
			name, fewest = t.Name, n
		}
	}
	return name
}

func (r *Run) row(o *outcome, m metric, baseline *outcome) Row {
	row := r.describe(o)
	row.Metric, row.Unit = m.name, m.unit
	if m.unit == "ns" && r.Boots[o.cell.Boot].Counted {
		row.Unit = "instructions"
	}
	if row.Status != OK {
		return row
	}
	rounds := o.series(m)
	if rounds == nil {
		row.Reason = "too few samples in a round for this figure; raise probes"
		return row
	}
	e := m.summarize(rounds)
	if m.unit == "%" {
		e = e.within(0, 100)
	}
	row.Value, row.Low, row.High = e.value, e.low, e.high

	if baseline != nil && o.sameRoutes(baseline) {
		d := m.summarize(rounds.minus(baseline.series(m)))
		if d.value != nil {
			row.Baseline, row.Delta, row.DeltaLow, row.DeltaHigh = baseline.cell.Name, d.value, d.low, d.high
		}
	}
	return row
}

// differenceAsValue makes a metric of a row's difference from its baseline.
func differenceAsValue(row Row, metric string, baseline *outcome, where string) Row {
	row.Metric, row.Baseline, row.Caveat = metric, baseline.cell.Name, ""
	row.Value, row.Low, row.High = row.Delta, row.DeltaLow, row.DeltaHigh
	if status, reason := baseline.status(); row.Status == OK && status != OK {
		row.Status, row.Reason = status, fmt.Sprintf("%s: %s", where, reason)
	}
	return row
}
