package losscurve

import (
	"fmt"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/report/chart"
	"github.com/fwdbench/fwdbench/harness/internal/report/page"
	"github.com/fwdbench/fwdbench/harness/internal/report/plots"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Section has the plain table, and draws the curve.
var Section = &page.Section{
	Title: "Loss curve",
	Plots: func(s *plots.Set, cells []*figure.Figure) {
		k := s.Kind("Loss against load", "The share of frames that did not come back, at each offered rate.")
		k.AgainstLoad(cells, k.Title, chart.Axis{Label: "Loss"})
	},
	Settings: func(run *result.Run) string {
		return fmt.Sprintf("trials of %v, %d flows", time.Duration(run.Profile.Throughput.Duration), run.Profile.Throughput.Flows)
	},
}
