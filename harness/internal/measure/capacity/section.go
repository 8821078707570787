package capacity

import (
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/report/page"
	"github.com/fwdbench/fwdbench/harness/internal/report/summary"
)

// Section says how many routes fit, and what became of frames to the rest.
var Section = &page.Section{Tables: addTables, Summary: []summary.Column{summary.RoutesThatFit}}

func addTables(p *page.Page, cells []*figure.Figure) {
	unit := figure.Fixed("routes", 1, 0)
	for _, f := range cells {
		l, fit := p.Table(f, "Capacity", unit.Unit).Add(f, figure.Join(f.Label(figure.Family), f.Table), f.Path), unit.Value(f)
		if f.AtLeast && f.Sampled {
			fit = "the sample's " + unit.Number(*f.Value)
		} else if f.AtLeast {
			fit = "all " + unit.Number(*f.Value)
		}
		l.Set("fit", fit)
		l.Set("of which trapped", unit.Value(f.Other("routes_trapped")))
		l.Set("did not fit", unit.Value(f.Other("routes_failed")))
		if software := f.Other("overflow_software"); software.Usable() {
			l.Note(fmt.Sprintf("Of frames to the whole IPv%d table, the kernel forwarded %s in this path's place, %s were dropped and %s took a wrong next hop.",
				f.Family, software.Percent(), f.Other("overflow_dropped").Percent(), f.Other("overflow_misrouted").Percent()))
		}
	}
}
