package churn

import (
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/report/page"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Section shows what happened to frames while routes changed.
var Section = &page.Section{
	Tables: addTables,
	Settings: func(run *result.Run) string {
		return figure.English.Sprintf("%s of the routes, %d updates a second", run.Profile.Churn.Share, run.Profile.Churn.Rate)
	},
}

func addTables(p *page.Page, cells []*figure.Figure) {
	unit := figure.Fixed("µs", 1e3, 1)
	for _, f := range cells {
		l := p.Table(f, page.Title("Churn", f)+", median / p99", unit.Unit).Add(f, p.Routes(f), f.Path)
		l.Note("Loss and latency are those of the routes that did not change. Convergence may read too long by up to the resolution.")
		if doubt := f.Other("clock_error"); doubt.Usable() && *doubt.Value > 0 {
			l.Note(fmt.Sprintf("Router and tester have two clocks, so convergence may be off by %s µs either way.", unit.Value(doubt)))
		}
		l.Set("updates/s", figure.Fixed("", 1, 0).Value(f.Other("update_rate")))
		l.Set("loss", f.Percent())
		for _, name := range []string{"latency", "convergence", "resolution"} {
			median, tail := f.Other(name+"_p50"), f.Other(name+"_p99")
			l.Set(name, unit.Value(median)+" / "+unit.Value(tail))
			if !tail.Usable() && name != "resolution" { // which is missing only with the convergence
				l.Note(fmt.Sprintf("A dash under %s: %s.", name, tail.Reason))
			}
		}
		l.Set("forwarded by", f.ForwardedBy)
	}
}
