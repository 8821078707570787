// Package install measures how fast a path takes a table.
package install

import (
	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Rows are the rate at which the routes went in.
var Rows = rows.Definition{
	Name: result.Install,
	Metrics: []rows.Metric{{
		Metric: analysis.Metric{Name: "install_rate", Unit: "routes/s", Better: analysis.Higher, Headline: true, Scatter: 0.15},
		Of:     rate,
	}},
	Holds:      func(t *result.Trial) bool { return t.Installed != nil },
	Uncompared: func(o *rows.Outcome) bool { return o.Path().Baseline },
}

// Taken counts the routes that have room in the device, the trapped ones too.
func Taken(t *result.Trial, family int) int {
	return t.Installed.Routes[family] + t.Installed.Trapped[family]
}

// rate may add the families up, as a trial installs only one.
func rate(t *result.Trial) (float64, bool) {
	return float64(Taken(t, 4)+Taken(t, 6)) / t.Installed.Took.Seconds(), t.Installed.Took > 0
}
