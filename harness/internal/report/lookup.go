package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/result"
)

func (p *page) addLookups(_ *result.Run, rows []result.Row) {
	lookups := withMetric(rows, "lookup_p50")
	if len(lookups) == 0 {
		return
	}
	columns := []string{"median", "95% interval"}
	compared := slices.ContainsFunc(lookups, func(r result.Row) bool { return r.Baseline != "" })
	if compared {
		columns = append(columns, "minus smallest table")
	}
	unit := scaleFor(lookups)
	for _, row := range lookups {
		figures := []string{unit.number(row.Value), unit.interval(row.Low, row.High), ""}
		if row.Baseline != "" {
			figures[2] = unit.difference(row)
		}
		// The two methods time different things, and never share a table. A cell
		// that was not measured has none, and goes with the first.
		method := row.Method
		for _, other := range lookups {
			method = cmp.Or(method, other.Method)
		}
		title := "Lookup alone" + map[string]string{"bpf": ", by the BPF helper", "module": ", by our kernel module"}[method]
		p.add(p.section(title, unit, row.Emulated, columns...),
			fmt.Sprintf("IPv%d, %s", row.Family, destinations(row)), row.Table, row, figures[:len(columns)]...)
	}
}
