package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/result"
)

// A lookupColumn is shown if any line has something in it.
type lookupColumn struct {
	title  string
	figure func(result.Row) string
}

func (p *page) addLookups(run *result.Run, rows []result.Row) {
	lookups := withMetric(rows, "lookup_p50")
	if len(lookups) == 0 {
		return
	}
	unit := scaleFor(lookups)
	if unit.unit == "ns" && slices.ContainsFunc(lookups, func(r result.Row) bool { return r.Value != nil && *r.Value < 100 }) {
		unit.format = ".1f"
	}
	if slices.Equal(run.Profile.Measure, []string{result.Lookup}) {
		p.addDistributions(run, lookups)
	}
	// Ways to look up are compared under each table; otherwise the tables are.
	byWay := run.Profile.ComparesAlgorithms() || slices.ContainsFunc(lookups, func(r result.Row) bool { return *r.LookupCPUs > 1 })
	columns := slices.DeleteFunc(lookupColumns(rows, unit, byWay), func(c lookupColumn) bool {
		return !slices.ContainsFunc(lookups, func(r result.Row) bool { return c.figure(r) != "" })
	})
	var titles []string
	for _, c := range columns {
		titles = append(titles, c.title)
	}
	for _, row := range lookups {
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
			p.addUnder(s, joined(workloadOf(row), tableHeading(rows, row)), wayOf(row), row, figures...)
		} else {
			p.add(s, joined(workloadOf(row), outputFunction(row)), row.Table, row, figures...)
		}
	}
	if run.Profile.ComparesAlgorithms() {
		p.addAlgorithms(run, rows, lookups)
	}
}

func lookupColumns(rows []result.Row, unit scale, byWay bool) []lookupColumn {
	metric := func(name, format string, divisor float64) func(result.Row) string {
		return func(r result.Row) string {
			if v := find(rows, r.Cell, name).Value; v != nil {
				return english.Sprintf(format, *v/divisor)
			}
			return ""
		}
	}
	// against gives the difference where the baseline is of that kind.
	against := func(is func(row, baseline result.Row) bool) func(result.Row) string {
		return func(r result.Row) string {
			if r.Baseline != "" && is(r, find(rows, r.Baseline, "lookup_p50")) {
				return unit.difference(r)
			}
			return ""
		}
	}
	return []lookupColumn{
		{"median", func(r result.Row) string { return unit.number(r.Value) }},
		{"95% interval", func(r result.Row) string { return unit.interval(r.Low, r.High) }},
		{"cycles", metric("lookup_cycles", "%.0f", 1)},
		{"million/s", func(r result.Row) string {
			if !byWay {
				return ""
			}
			return metric("lookup_rate", "%.1f", 1e6)(r)
		}},
		{"of a frame", metric("lookup_share", "%.1f%%", 1)},
		{"minus smallest table", against(func(r, b result.Row) bool { return !byWay && r.Table != b.Table })},
		{"minus fib", against(func(r, b result.Row) bool { return r.Algorithm != b.Algorithm })},
		{"minus one CPU", against(func(r, b result.Row) bool { return *r.LookupCPUs != *b.LookupCPUs })},
	}
}

// lookupTitle keeps the two methods apart, since they time different things. A
// cell that was not measured has none, and goes with the first.
func lookupTitle(row result.Row, all []result.Row) string {
	method, tables := row.Method, false
	for _, other := range all {
		method, tables = cmp.Or(method, other.Method), tables || other.Algorithm != result.FIB
	}
	if tables {
		return "Lookup alone, under BPF"
	}
	return "Lookup alone" + map[string]string{"bpf": ", by the BPF helper", "module": ", by our kernel module"}[method]
}

// addUnder is add with all that names the boot in the heading.
func (p *page) addUnder(s *section, heading, label string, row result.Row, figures ...string) {
	boot := p.boots[row.Cell]
	p.addBare(s, joined(heading, boot.heading, boot.label), label, row, figures...)
}

// addBare is add without the names of the boot and the working set.
func (p *page) addBare(s *section, heading, label string, row result.Row, figures ...string) {
	boots := p.boots
	p.boots = nil
	p.add(s, heading, label, row, figures...)
	p.boots = boots
}

func workloadOf(row result.Row) string {
	return fmt.Sprintf("IPv%d, %s", row.Family, destinations(row))
}

func outputFunction(row result.Row) string {
	if row.Function == result.RouteOutput {
		return row.Function
	}
	return ""
}

// wayOf names how a table was searched.
func wayOf(row result.Row) string {
	way := cmp.Or(outputFunction(row), row.Algorithm)
	if *row.LookupCPUs > 1 {
		way += fmt.Sprintf(" on %d CPUs", *row.LookupCPUs)
	}
	return way
}
