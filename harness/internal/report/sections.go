package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

func (p *page) addLatency(all []rows.Row) {
	medians := slices.DeleteFunc(withMetric(all, "latency_p50"), func(r rows.Row) bool { return r.Measure != result.Latency })
	unit := scaleFor(medians)
	for _, row := range medians {
		s := p.section(fmt.Sprintf("Latency: IPv%d, %d-byte frames, %s", row.Family, *row.FrameSize, destinations(row)),
			unit, row.Emulated, "median", "95% interval", "p99", "minus kernel path", "loss", "forwarded by")
		versusKernel := ""
		if row.Path != "kernel" && row.Baseline != "" {
			versusKernel = unit.difference(row)
		}
		p.add(s, tableHeading(all, row), row.Path, row,
			unit.number(row.Value), unit.interval(row.Low, row.High),
			unit.number(find(all, row.Cell, "latency_p99").Value), versusKernel,
			percent(find(all, row.Cell, "loss").Value), row.ForwardedBy)
	}
}

func (p *page) addTableCosts(rows []rows.Row) {
	costs := withMetric(rows, "table_cost")
	unit := scaleFor(withMetric(rows, "latency_p50"))
	for _, row := range costs {
		s := p.section("What the table costs each frame", unit, row.Emulated, "median (95% interval)")
		heading := fmt.Sprintf("%s minus %s, %s", row.Table, find(rows, row.Baseline, "latency_p50").Table, destinations(row))
		row.Delta, row.DeltaLow, row.DeltaHigh = row.Value, row.Low, row.High
		p.add(s, heading, fmt.Sprintf("IPv%d, %d bytes, %s", row.Family, *row.FrameSize, row.Path), row, unit.difference(row))
	}
}

func (p *page) addMitigationCosts(rows []rows.Row) {
	costs := withMetric(rows, "mitigation_cost")
	unit := scaleFor(slices.Concat(withMetric(rows, "latency_p50"), withMetric(rows, "lookup_p50")))
	for _, row := range costs {
		if row.Measure != result.Latency && row.Measure != result.Lookup {
			continue
		}
		if row.Status == result.OK && row.Value != nil {
			row.Caveat = fmt.Sprintf("Switched off: %s. Still on: %s.", listed(row.SwitchedOff), listed(row.StillOn))
		}
		row.Delta, row.DeltaLow, row.DeltaHigh = row.Value, row.Low, row.High
		s := p.section("What the mitigations cost that a setting switches off", unit, row.Emulated, "default minus setting")
		p.add(s, subject(row), "", row, unit.difference(row))
	}
}

func (p *page) addSetupCosts(rows []rows.Row) {
	unit := scaleFor(slices.Concat(withMetric(rows, "latency_p50"), withMetric(rows, "lookup_p50")))
	for _, row := range withMetric(rows, "setup_cost") {
		if row.Measure == result.Latency || row.Measure == result.Lookup {
			s := p.section("What rules and dead links cost", unit, row.Emulated, "minus a plain router")
			p.add(s, subject(row), "", row, unit.difference(row))
		}
	}
}

// subject says what a difference between routers or boots was measured on.
func subject(row rows.Row) string {
	what := "lookup"
	if row.FrameSize != nil {
		what = fmt.Sprintf("%d-byte frame, %s", *row.FrameSize, row.Path)
	} else if way := wayOf(row); way != "fib" {
		what += " by " + way
	}
	return fmt.Sprintf("IPv%d %s, %s, %s", row.Family, what, row.Table, destinations(row))
}

func listed(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }

func withMetric(all []rows.Row, metric string) []rows.Row {
	return slices.DeleteFunc(slices.Clone(all), func(r rows.Row) bool { return r.Metric != metric })
}

func find(all []rows.Row, cell, metric string) rows.Row {
	if i := slices.IndexFunc(all, func(r rows.Row) bool { return r.Cell == cell && r.Metric == metric }); i >= 0 {
		return all[i]
	}
	return rows.Row{}
}

// tableHeading takes the count from any path that installed the table.
func tableHeading(rows []rows.Row, row rows.Row) string {
	var routes *int
	for _, r := range rows {
		if r.Table == row.Table && r.Family == row.Family && r.Device == row.Device && r.Sampled == row.Sampled {
			routes = cmp.Or(routes, r.Routes)
		}
	}
	switch {
	case routes == nil && row.Sampled:
		return "a sample of " + row.Table
	case routes == nil:
		return row.Table
	case row.Sampled:
		return fmt.Sprintf("a sample of %s, %s", row.Table, figure.Count(*routes, "route"))
	}
	return row.Table + ", " + figure.Count(*routes, "route")
}

func destinations(row rows.Row) string {
	if row.Destinations == "one" {
		return "one destination"
	}
	return row.Destinations + " destinations"
}
