package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

func (p *page) addChurn(rows []rows.Row) {
	unit := scale{"µs", 1000, ".1f"}
	for _, row := range withMetric(rows, "churn_loss") {
		figure := func(metric string) *float64 { return find(rows, row.Cell, metric).Value }
		both := func(name string) string {
			return unit.number(figure(name+"_p50")) + " / " + unit.number(figure(name+"_p99"))
		}
		rate := absent
		if r := figure("update_rate"); r != nil {
			rate = english.Sprintf("%.0f", *r)
		}
		if doubt := figure("clock_error"); doubt != nil && *doubt > 0 {
			row.Findings = append([]string{fmt.Sprintf("Router and tester have two clocks, so convergence may be off by %s µs either way.", unit.number(doubt))}, row.Findings...)
		}
		for _, metric := range []string{"latency_p50", "latency_p99", "convergence_p50", "convergence_p99"} {
			if r := find(rows, row.Cell, metric); r.Status == result.OK && r.Value == nil {
				what, _, _ := strings.Cut(metric, "_")
				row.Findings = append(slices.Clone(row.Findings), fmt.Sprintf("A dash under %s: %s.", what, r.Reason))
			}
		}
		loss := percent(row.Value)
		row.Value = nil // a loss is no median to draw
		row.Caveat = "Loss and latency are those of untouched routes. Convergence reads too long by up to the resolution."
		s := p.section(fmt.Sprintf("Churn: IPv%d, %d-byte frames, %s, median / p99", row.Family, *row.FrameSize, destinations(row)),
			unit, row.Emulated, "updates/s", "loss", "latency", "convergence", "resolution", "forwarded by")
		p.add(s, tableHeading(rows, row), row.Path, row, rate, loss, both("latency"), both("convergence"), both("resolution"), row.ForwardedBy)
	}
}
