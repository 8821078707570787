package plan

import (
	"math"
	"slices"

	"github.com/fwdbench/fwdbench/harness/result"
)

// mostCores is where the search for enough of them gives up.
const mostCores = 1 << 16

// A point is a PDR on so many cores.
type point struct {
	cores, rate float64
	saturated   bool
}

// curve starts at no cores, and never falls: spare cores can be left idle. A
// search that something else held back at no higher a rate adds nothing.
func (w workload) curve() []point {
	curve := []point{{saturated: true}}
	for _, r := range w.pdrs {
		last := curve[len(curve)-1]
		if r.Cores != nil && (saturated(r) || *r.Value > last.rate*1.02) {
			curve = append(curve, point{float64(*r.Cores), max(*r.Value, last.rate), saturated(r)})
		}
	}
	return curve
}

// A reading is a curve's rate at some number of cores.
type reading struct {
	rate                 float64
	atLeast, beyondCurve bool
}

// at joins the points by straight lines. Beyond the last, each core adds what the
// last ones added, but no more than their mean.
func (w workload) at(cores float64) reading {
	curve := w.curve()
	i := slices.IndexFunc(curve[1:], func(p point) bool { return p.cores >= cores })
	beyond := i < 0
	if beyond {
		i = len(curve) - 2
	}
	from, to := curve[i], curve[i+1]
	slope := (to.rate - from.rate) / (to.cores - from.cores)
	if beyond {
		slope = min(slope, to.rate/to.cores)
	}
	return reading{to.rate + slope*(cores-to.cores), !from.saturated || !to.saturated, beyond}
}

// workloads is one for each family that has traffic.
type workloads []workload

// mixed combines the families' rates. It is the time of a frame that adds up.
func (ws workloads) mixed(rate func(workload) float64) float64 {
	seconds := 0.0
	for _, w := range ws {
		seconds += w.share / rate(w)
	}
	return 1 / seconds
}

func (ws workloads) at(cores float64) (all reading) {
	all.rate = ws.mixed(func(w workload) float64 {
		r := w.at(cores)
		all.atLeast, all.beyondCurve = all.atLeast || r.atLeast, all.beyondCurve || r.beyondCurve
		return r.rate
	})
	return all
}

// coresFor returns the fewest that carry the rate, in thousandths, if any do.
func (ws workloads) coresFor(rate float64) (float64, bool) {
	const steps = 1000
	low, high := 0, mostCores*steps
	carry := func(n int) bool { return ws.at(float64(n)/steps).rate >= rate*(1-1e-9) } // the arithmetic's own noise
	if !carry(high) {
		return 0, false
	}
	for high-low > 1 {
		if middle := (low + high) / 2; carry(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return float64(high) / steps, true
}

// busyCores is nil unless the CPU time of every family is known.
func (ws workloads) busyCores(rate float64) *float64 {
	cores := 0.0
	for _, w := range ws {
		if w.cpu.Value == nil {
			return nil
		}
		cores += rate * w.share * *w.cpu.Value / 1e9
	}
	return new(math.Round(cores*1000) / 1000)
}

// some reports whether any family's search with the most cores is so.
func (ws workloads) some(is func(result.Row) bool) bool {
	return slices.ContainsFunc(ws, func(w workload) bool { return is(w.last()) })
}
