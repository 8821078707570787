// Package losscurve measures loss at falling shares of the highest rate, as RFC 2544 does.
package losscurve

import (
	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/measure/latency"
	"github.com/fwdbench/fwdbench/harness/internal/measure/loadedlatency"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Rows are the loss at each load.
var Rows = rows.Definition{
	Name: result.LossCurve,
	Metrics: []rows.Metric{{
		Metric: analysis.Metric{Name: "loss", Unit: "%", Better: analysis.Lower, Headline: true, Summary: analysis.Mean, Overload: true},
		Of:     latency.Loss,
	}},
	Holds:    loadedlatency.Rows.Holds,
	Describe: loadedlatency.Rows.Describe,
}
