package report

import (
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
)

func (p *page) addInstalls(rows []rows.Row) {
	for _, row := range withMetric(rows, "install_rate") {
		s := p.section("Installing the table", scale{unit: "routes a second"}, row.Emulated, "median", "95% interval")
		interval := "-"
		if row.Low != nil && row.High != nil {
			interval = whole(row.Low) + " to " + whole(row.High)
		}
		p.add(s, fmt.Sprintf("IPv%d, %s", row.Family, row.Table), row.Path, row, whole(row.Value), interval)
	}
	for _, row := range withMetric(rows, "routes_offloaded") {
		s := p.section("Capacity", scale{unit: "routes"}, row.Emulated, "fit", "of which trapped", "did not fit")
		fit := whole(row.Value)
		if row.AtLeast && row.Sampled {
			fit = "the sample's " + fit
		} else if row.AtLeast {
			fit = "all " + fit
		}
		if software := find(rows, row.Cell, "overflow_software"); software.Value != nil {
			row.Caveat = fmt.Sprintf("Of frames to the whole IPv%d table, the kernel forwarded %s in this path's place, %s were dropped and %s took a wrong next hop.",
				row.Family, percent(software.Value), percent(find(rows, row.Cell, "overflow_dropped").Value), percent(find(rows, row.Cell, "overflow_misrouted").Value))
		}
		p.add(s, fmt.Sprintf("IPv%d, %s", row.Family, row.Table), row.Path, row,
			fit, whole(find(rows, row.Cell, "routes_trapped").Value), whole(find(rows, row.Cell, "routes_failed").Value))
	}
}

func whole(v *float64) string {
	if v == nil {
		return "-"
	}
	return english.Sprintf("%.0f", *v)
}
