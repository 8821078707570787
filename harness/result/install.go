package result

import (
	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// A CapacityTrial counts frames that were sent to routes drawn evenly from a table
// that did not fit.
type CapacityTrial struct {
	Sent      uint64 `json:"sent"`
	Software  uint64 `json:"software"` // the kernel forwarded them in the path's place
	Dropped   uint64 `json:"dropped"`
	Misrouted uint64 `json:"misrouted"` // they came back by the wrong next hop
}

var installMeasure = measure{
	metrics: []metric{{Metric: analysis.InstallRate, of: installRate}},
	holds:   holdsInstalled,
}

var capacityMeasure = measure{
	metrics: []metric{
		{Metric: analysis.RoutesOffloaded, ofFamily: taken, amend: markIfAllFit},
		{Metric: analysis.RoutesTrapped, ofFamily: trapped},
		{Metric: analysis.RoutesFailed, ofFamily: failed},
		overflowShare(analysis.OverflowSoftware, func(c *CapacityTrial) uint64 { return c.Software }),
		overflowShare(analysis.OverflowDropped, func(c *CapacityTrial) uint64 { return c.Dropped }),
		overflowShare(analysis.OverflowMisrouted, func(c *CapacityTrial) uint64 { return c.Misrouted }),
	},
	holds: holdsInstalled,
}

func holdsInstalled(t Trial) bool { return t.Installed != nil }

// taken counts the routes that have room in the device, the trapped ones too.
func taken(t Trial, f routes.Family) int   { return t.Installed.Routes[f] + trapped(t, f) }
func trapped(t Trial, f routes.Family) int { return t.Installed.Trapped[f] }
func failed(t Trial, f routes.Family) int  { return t.Installed.Failed[f] + t.Installed.Refused[f] }

// installRate may add the families up, as a trial installs only one.
func installRate(t Trial) (float64, bool) {
	return float64(taken(t, routes.IPv4)+taken(t, routes.IPv6)) / t.Installed.Took.Seconds(), t.Installed.Took > 0
}

// markIfAllFit says that the figure is the table's size, and not the device's.
func markIfAllFit(o *outcome, row *Row) {
	row.AtLeast = row.Value != nil
	for _, t := range o.trials {
		if t.Installed != nil && failed(t, routes.Family(o.cell.Family)) > 0 {
			row.AtLeast = false
		}
	}
}

func overflowShare(m analysis.Metric, count func(*CapacityTrial) uint64) metric {
	return metric{
		Metric:  m,
		applies: func(o *outcome) bool { return len(o.trials) > 0 && o.trials[0].Capacity != nil },
		of: func(t Trial) (float64, bool) {
			if t.Capacity == nil || t.Capacity.Sent == 0 {
				return 0, false
			}
			return 100 * float64(count(t.Capacity)) / float64(t.Capacity.Sent), true
		},
	}
}
