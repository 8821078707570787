package loadedlatency

import (
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/measure/latency"
	"github.com/fwdbench/fwdbench/harness/internal/measure/throughput"
	"github.com/fwdbench/fwdbench/harness/internal/report/chart"
	"github.com/fwdbench/fwdbench/harness/internal/report/page"
	"github.com/fwdbench/fwdbench/harness/internal/report/plots"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Section shows how latency grows with the load.
var Section = &page.Section{Tables: addTables, Plots: addPlots, Settings: settings, Method: latency.Section.Method}

func settings(run *result.Run) string {
	s := throughput.Section.Settings(run)
	if t := run.Profile.Throughput; t.LatencyLeadIn != 0 {
		s += fmt.Sprintf(", lead-in %v", t.LeadIn())
	}
	return s
}

func addTables(p *page.Page, cells []*figure.Figure) {
	unit := page.ScaleOf(cells)
	for _, f := range cells {
		l := p.Table(f, page.Title("Latency under load", f), unit.Unit).
			Add(f, figure.Join(f.Table, page.PathOnCores(f)), fmt.Sprintf("%d%% of PDR", f.Spec.LoadPercent))
		if f.Load != nil {
			l.Set("pps", figure.English.Sprint(*f.Load))
		}
		l.SetEstimate("median", unit, f)
		l.Set("p99", unit.Value(f.Other(analysis.LatencyP99.Name)))
		l.Set("p99.9", unit.Value(f.Other(analysis.LatencyP999.Name)))
		l.Set("loss", f.Other(analysis.Loss.Name).Percent())
	}
}

func addPlots(s *plots.Set, cells []*figure.Figure) {
	k, y := s.Kind("Latency against load", "How long a frame takes while the router carries other traffic."), chart.Axis{Label: "Latency", Log: true}
	k.AgainstLoad(cells, "Median latency against load", y)
	k.AgainstLoad(figure.Others(cells, analysis.LatencyP99.Name), "99th percentile of latency against load", y)
}
