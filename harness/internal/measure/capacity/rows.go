// Package capacity measures how many routes a device holds, and what becomes of frames to the rest.
package capacity

import (
	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/measure/install"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Rows are counts of routes and, where the table did not fit, shares of frames.
var Rows = rows.Definition{
	Name: result.Capacity,
	Metrics: []rows.Metric{
		{Metric: routesOffloaded, OfFamily: install.Taken, Amend: markIfAllFit},
		{Metric: routesTrapped, OfFamily: trapped},
		{Metric: routesFailed, OfFamily: failed},
		overflowShare("overflow_software", func(c *result.CapacityTrial) uint64 { return c.Software }),
		overflowShare("overflow_dropped", func(c *result.CapacityTrial) uint64 { return c.Dropped }),
		overflowShare("overflow_misrouted", func(c *result.CapacityTrial) uint64 { return c.Misrouted }),
	},
	Holds:      install.Rows.Holds,
	Uncompared: func(*rows.Outcome) bool { return true },
}

var (
	routesOffloaded = analysis.Metric{Name: "routes_offloaded", Unit: "routes", Better: analysis.Higher, Headline: true, Exact: true}
	routesTrapped   = analysis.Metric{Name: "routes_trapped", Unit: "routes", Better: analysis.Lower, Headline: true, Exact: true}
	routesFailed    = analysis.Metric{Name: "routes_failed", Unit: "routes", Better: analysis.Lower, Exact: true}
)

func trapped(t *result.Trial, family int) int { return t.Installed.Trapped[family] }
func failed(t *result.Trial, family int) int {
	return t.Installed.Failed[family] + t.Installed.Refused[family]
}

// markIfAllFit says that the figure is the table's size, and not the device's.
func markIfAllFit(o *rows.Outcome, row *rows.Row) {
	row.AtLeast = row.Value != nil
	for _, t := range o.Trials {
		if t.Installed != nil && failed(t, o.Cell.Family) > 0 {
			row.AtLeast = false
		}
	}
}

func overflowShare(name string, count func(*result.CapacityTrial) uint64) rows.Metric {
	return rows.Metric{
		Metric:  analysis.Metric{Name: name, Unit: "%", Better: analysis.Lower, Summary: analysis.Mean},
		Applies: func(o *rows.Outcome) bool { return len(o.Trials) > 0 && o.Trials[0].Capacity != nil },
		Of: func(t *result.Trial) (float64, bool) {
			if t.Capacity == nil || t.Capacity.Sent == 0 {
				return 0, false
			}
			return 100 * float64(count(t.Capacity)) / float64(t.Capacity.Sent), true
		},
	}
}
