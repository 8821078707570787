package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

// A lookupColumn is shown if any line has something in it.
type lookupColumn struct {
	title  string
	figure func(rows.Row) string
}

func (p *page) addLookups(run *result.Run, all []rows.Row) {
	lookups := withMetric(all, "lookup_p50")
	if len(lookups) == 0 {
		return
	}
	unit := scaleFor(lookups)
	if unit.unit == "ns" && slices.ContainsFunc(lookups, func(r rows.Row) bool { return r.Value != nil && *r.Value < 100 }) {
		unit.format = ".1f"
	}
	if slices.Equal(run.Profile.Measure, []string{result.Lookup}) {
		p.addDistributions(run, lookups)
	}
	leading, hasLatency := latencies(all, lookups)
	// Ways to look up are compared under each table; otherwise the tables are.
	byWay := run.Profile.ComparesAlgorithms() || slices.ContainsFunc(lookups, func(r rows.Row) bool { return *r.LookupCPUs > 1 })
	columns := slices.DeleteFunc(lookupColumns(all, unit, hasLatency, byWay), func(c lookupColumn) bool {
		return !slices.ContainsFunc(leading, func(r rows.Row) bool { return c.figure(r) != "" })
	})
	var titles []string
	for _, c := range columns {
		titles = append(titles, c.title)
	}
	for _, row := range leading {
		var figures []string
		for _, c := range columns {
			figures = append(figures, c.figure(row))
		}
		s := p.section(lookupTitle(row, lookups), unit, row.Emulated, titles...)
		if row.MethodReason != "" && row.Algorithm == result.FIB {
			row.Findings = append(slices.Clip(row.Findings),
				"Timed through the BPF helper, which also checks the port and finds the neighbour, because "+row.MethodReason+".")
		}
		if byWay {
			p.addUnder(s, joined(workloadOf(row), tableHeading(all, row)), wayOf(row), row, figures...)
		} else {
			p.add(s, joined(workloadOf(row), outputFunction(row)), row.Table, row, figures...)
		}
	}
	if run.Profile.ComparesAlgorithms() {
		p.addBuilds(run, all, lookups)
		if hasLatency {
			p.addFastest(run, "The algorithm with the lowest latency", leading)
		}
		p.addFastest(run, "The fastest algorithm on independent lookups", lookups)
	}
}

// latencies puts each cell's latency in the place of its independent lookups, if
// every cell that was measured has one.
func latencies(rows, lookups []rows.Row) (_ []rows.Row, found bool) {
	leading := slices.Clone(lookups)
	for i, row := range lookups {
		if latency := find(rows, row.Cell, "lookup_latency"); latency.Value != nil {
			leading[i], found = latency, true
		} else if row.Value != nil {
			return lookups, false
		}
	}
	return leading, found
}

func lookupColumns(all []rows.Row, unit scale, hasLatency, byWay bool) []lookupColumn {
	metric := func(name, format string, divisor float64) func(rows.Row) string {
		return func(r rows.Row) string {
			if v := find(all, r.Cell, name).Value; v != nil {
				return english.Sprintf(format, *v/divisor)
			}
			return ""
		}
	}
	// against gives the difference where the baseline is of that kind.
	against := func(is func(row, baseline rows.Row) bool) func(rows.Row) string {
		return func(r rows.Row) string {
			if baseline := find(all, r.Baseline, r.Metric); r.Baseline != "" && r.SameEntry(baseline.LookupRow) && is(r, baseline) {
				return unit.difference(r)
			}
			return ""
		}
	}
	value := func(r rows.Row) string { return unit.number(r.Value) }
	interval := lookupColumn{"95% interval", func(r rows.Row) string { return unit.interval(r.Low, r.High) }}
	columns, share := []lookupColumn{{"independent", value}, interval}, "lookup_share"
	switch {
	case hasLatency:
		independent := func(r rows.Row) string { return value(find(all, r.Cell, "lookup_p50")) }
		columns, share = []lookupColumn{{"latency", value}, interval, {"independent", independent}}, "lookup_latency_share"
	case unit.unit == analysis.Instructions:
		columns[0].title = "median"
	}
	return append(columns, []lookupColumn{
		{"cycles", metric("lookup_cycles", "%.0f", 1)},
		{"million/s", metric("lookup_rate", "%.1f", 1e6)},
		{"of a frame", metric(share, "%.1f%%", 1)},
		{"minus smallest table", against(func(r, b rows.Row) bool { return !byWay && r.Table != b.Table })},
		{"minus fib", against(func(r, b rows.Row) bool { return r.Algorithm != b.Algorithm })},
		{"minus one CPU", against(func(r, b rows.Row) bool { return *r.LookupCPUs != *b.LookupCPUs })},
	}...)
}

// lookupTitle keeps apart what went through different entries. A cell that was
// not measured has no method, and takes that of the others.
func lookupTitle(row rows.Row, all []rows.Row) string {
	for _, other := range all {
		row.Method = cmp.Or(row.Method, other.Method)
	}
	if row.Bare() {
		return "Lookup alone, as a bare search under BPF"
	}
	return "Lookup alone" + map[string]string{
		result.BPFMethod: ", by the BPF helper", result.CommonMethod: ", every algorithm through one BPF entry", result.ModuleMethod: ", by our kernel module",
	}[string(row.Method)]
}

// addUnder is add with all that names the boot in the heading.
func (p *page) addUnder(s *section, heading, label string, row rows.Row, figures ...string) {
	boot := p.boots[row.Cell]
	p.addBare(s, joined(heading, boot.heading, boot.label), label, row, figures...)
}

// addBare is add without the names of the boot and the working set.
func (p *page) addBare(s *section, heading, label string, row rows.Row, figures ...string) {
	boots := p.boots
	p.boots = nil
	p.add(s, heading, label, row, figures...)
	p.boots = boots
}

func workloadOf(row rows.Row) string {
	return fmt.Sprintf("IPv%d, %s", row.Family, destinations(row))
}

func outputFunction(row rows.Row) string {
	if row.Function == result.RouteOutput {
		return row.Function
	}
	return ""
}

// wayOf names how a table was searched.
func wayOf(row rows.Row) string {
	way := cmp.Or(outputFunction(row), row.Algorithm)
	if *row.LookupCPUs > 1 {
		way += fmt.Sprintf(" on %d CPUs", *row.LookupCPUs)
	}
	return way
}
