// Package measure lists the measurements. Each is a package below this one.
package measure

import (
	"github.com/fwdbench/fwdbench/harness/internal/measure/capacity"
	"github.com/fwdbench/fwdbench/harness/internal/measure/churn"
	"github.com/fwdbench/fwdbench/harness/internal/measure/install"
	"github.com/fwdbench/fwdbench/harness/internal/measure/latency"
	"github.com/fwdbench/fwdbench/harness/internal/measure/loadedlatency"
	"github.com/fwdbench/fwdbench/harness/internal/measure/lookup"
	"github.com/fwdbench/fwdbench/harness/internal/measure/losscurve"
	"github.com/fwdbench/fwdbench/harness/internal/measure/throughput"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
)

// A Measurement is one value of a profile's measure key.
type Measurement struct {
	Rows rows.Definition // its name, metrics and units
}

// All are the measurements.
var All = []Measurement{
	{latency.Rows},
	{lookup.Rows},
	{throughput.Rows},
	{loadedlatency.Rows},
	{losscurve.Rows},
	{churn.Rows},
	{install.Rows},
	{capacity.Rows},
}

func init() {
	for _, m := range All {
		rows.Register(m.Rows)
	}
}
