package result

import (
	"cmp"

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
	outcomes, byPlace := r.outcomes(), map[Cell]*outcome{}
	for _, o := range outcomes {
		byPlace[place(o.cell)] = o
	}
	rows := []Row{}
	for _, o := range outcomes {
		rows = append(rows, r.rowsOf(o, byPlace)...)
	}
	differences := 0
	for i := range rows {
		if rows[i].compared() {
			differences++
		}
	}
	for i := range rows {
		rows[i].compare(differences)
	}
	return rows
}

func (r *Run) rowsOf(o *outcome, byPlace map[Cell]*outcome) (rows []Row) {
	c := o.cell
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
		rows = append(rows, tableCost(r.row(o, median, onSmallest), onSmallest))
	}
	if plain := like(func(c *Cell) { c.Variant = offload.Variant{} }); plain != nil {
		rows = append(rows, cost(r.row(o, median, plain), "setup_cost", plain, "on a plain router", 1))
	}
	if byDefault != nil {
		rows = append(rows, mitigationCost(r.row(o, median, byDefault), byDefault))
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
	row.sample = o.sample(m)
	row.Metric, row.Unit = row.sample.Metric.Name, row.sample.Metric.Unit
	switch {
	case row.Status != OK && row.Status != Lossy:
		row.withhold()
	case row.Status == OK && row.sample.Rounds == nil:
		row.Reason = "too few samples in a round for this figure; raise probes"
	case baseline != nil && o.sameRoutes(baseline):
		row.baseline = baseline.sample(m)
	}
	if row.estimate(); row.compared() {
		row.Baseline = baseline.cell.Name
	}
	return row
}
