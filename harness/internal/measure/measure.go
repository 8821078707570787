// Package measure lists the measurements. Each is a package below this one.
package measure

import (
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/measure/capacity"
	"github.com/fwdbench/fwdbench/harness/internal/measure/churn"
	"github.com/fwdbench/fwdbench/harness/internal/measure/install"
	"github.com/fwdbench/fwdbench/harness/internal/measure/latency"
	"github.com/fwdbench/fwdbench/harness/internal/measure/loadedlatency"
	"github.com/fwdbench/fwdbench/harness/internal/measure/lookup"
	"github.com/fwdbench/fwdbench/harness/internal/measure/losscurve"
	"github.com/fwdbench/fwdbench/harness/internal/measure/throughput"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/internal/trial"
)

// A Measurement is one value of a profile's measure key.
type Measurement struct {
	trial.Method                 // how it is run
	Rows         rows.Definition // its name, metrics and units
}

// All are the measurements, in the order in which a run takes them. Those that
// need the throughput follow it.
var All = []Measurement{
	{latency.Method, latency.Rows},
	{lookup.Method, lookup.Rows},
	{throughput.Method, throughput.Rows},
	{loadedlatency.Method, loadedlatency.Rows},
	{losscurve.Method, losscurve.Rows},
	{churn.Method, churn.Rows},
	{install.Method, install.Rows},
	{capacity.Method, capacity.Rows},
}

func init() {
	for i, m := range All {
		All[i].Method = m.Complete()
		rows.Register(m.Rows)
	}
}

// Named returns a measurement that a profile has named.
func Named(name string) Measurement {
	return All[slices.IndexFunc(All, func(m Measurement) bool { return m.Rows.Name == name })]
}
