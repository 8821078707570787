package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

// leastGain is what twice the cores must give for the rate to count as still rising.
const leastGain = 1.1

// A point is the PDR on so many cores: none in hardware, or where they were not counted.
type point struct {
	cores            int
	low, value, high float64
	limited          bool     // by the generator, so the router may do more than high
	tight            bool     // the cores were saturated, by the demand's own frames
	cpu              *float64 // ns for a frame
	spoilt           error    // why it has no rate

	searches []search
	notes    []string
}

func lowerBound(p point) float64 { return p.low }
func median(p point) float64     { return p.value }

func (p point) on() string {
	if p.cores == 0 {
		return ""
	}
	return " on " + figure.Count(p.cores, "core")
}

// A curve has a point for each number of cores that was measured, the fewest first.
type curve []point

// curveOf returns that of the demand's mix of families.
func (r *router) curveOf(w workload, d Demand) (curve, error) {
	var mixed curve
	for i, family := range d.shares() {
		c, err := r.familyCurve(where(w.searches, func(s search) bool { return s.Family == family.family }), d.frameSize(family.family))
		if err != nil {
			return nil, err
		}
		for j := range c {
			c[j] = c[j].forShare(family.share)
		}
		if i > 0 {
			c = join(mixed, c, point.plus)
		}
		mixed = c
	}
	if len(mixed) == 0 {
		return nil, gap("its families and frame sizes were not measured on the same numbers of cores")
	}
	if !slices.ContainsFunc(mixed, func(p point) bool { return p.spoilt == nil }) {
		return nil, mixed.spoilt()
	}
	return mixed, nil
}

// familyCurve takes, between two frame sizes, the worse of the two.
func (r *router) familyCurve(searches []search, frameSize float64) (both curve, err error) {
	if len(searches) == 0 {
		return nil, gap("its families were not measured with the same table")
	}
	sizes, err := nearestSizes(searches, frameSize)
	for i, size := range sizes {
		c, err := r.sizeCurve(where(searches, func(s search) bool { return orZero(s.FrameSize) == size }))
		if err != nil {
			return nil, err
		}
		if i > 0 {
			c = join(both, c, func(p, q point) point {
				p = p.worse(q)
				p.tight = false
				return p
			})
		}
		both = c
	}
	return both, err
}

// sizeCurve pools the searches of one frame size by their cores.
func (r *router) sizeCurve(searches []search) (c curve, err error) {
	byCores := map[int][]search{}
	for _, s := range where(searches, search.ran) {
		cores := orZero(s.Cores)
		if r.inHardware() || r.external() {
			cores = 0
		}
		byCores[cores] = append(byCores[cores], s)
	}
	switch s := searches[0]; {
	case len(byCores) == 0 && s.Status == result.Unsupported:
		return nil, fmt.Errorf("%s is %s: %s", s.Cell, s.Status, s.Reason)
	case len(byCores) == 0:
		return nil, s.whyUnusable()
	case len(byCores) > 1:
		delete(byCores, 0)
	}
	for _, cores := range slices.Sorted(maps.Keys(byCores)) {
		p, err := r.pool(byCores[cores])
		if err != nil {
			return nil, err
		}
		p.cores = cores
		c = append(c, p)
	}
	return c, nil
}

// join combines two curves at the numbers of cores that both have.
func join(a, b curve, combine func(p, q point) point) (joined curve) {
	for _, p := range a {
		if i := slices.IndexFunc(b, func(q point) bool { return q.cores == p.cores }); i >= 0 {
			joined = append(joined, combine(p, b[i]))
		}
	}
	return joined
}

// forShare gives the rate of all traffic at which a share of it takes all the time.
func (p point) forShare(share float64) point {
	p.low, p.value, p.high = p.low/share, p.value/share, p.high/share
	if p.cpu != nil {
		p.cpu = new(*p.cpu * share)
	}
	return p
}

// plus puts two shares of the traffic on the same cores. It is their times that add up.
func (p point) plus(q point) point {
	add := func(a, b float64) float64 { return 1 / (1/a + 1/b) }
	sum := p.with(q)
	sum.low, sum.value, sum.high = add(p.low, q.low), add(p.value, q.value), add(p.high, q.high)
	if p.cpu != nil && q.cpu != nil {
		sum.cpu = new(*p.cpu + *q.cpu)
	}
	return sum
}

// worse is what holds whichever of the two stands for the demand.
func (p point) worse(q point) point {
	both := p.with(q)
	both.low, both.value, both.high = min(p.low, q.low), min(p.value, q.value), max(p.high, q.high)
	if p.cpu != nil && q.cpu != nil {
		both.cpu = new(max(*p.cpu, *q.cpu))
	}
	return both
}

// with combines all but the figures.
func (p point) with(q point) point {
	return point{
		cores: p.cores, limited: p.limited || q.limited, tight: p.tight && q.tight, spoilt: cmp.Or(p.spoilt, q.spoilt),
		searches: slices.Concat(p.searches, q.searches), notes: slices.Concat(p.notes, q.notes),
	}
}

// coresFor returns the fewest cores that carry the need, and the first point that
// does. A straight line joins it to the point before; none leads beyond the last.
func (c curve) coresFor(need float64, rate func(point) float64) (cores float64, at point, ok bool) {
	i := slices.IndexFunc(c, func(p point) bool { return p.spoilt == nil && atLeast(rate(p), need) })
	if i < 0 {
		return 0, at, false
	}
	var before point
	switch at = c[i]; {
	case at.cores == 0:
		return 0, at, true
	case i > 0 && c[i-1].spoilt == nil:
		before = c[i-1]
		at.tight = at.tight && before.tight
	case at.cores > 1: // nothing is known of fewer
		at.tight = false
		return float64(at.cores), at, true
	}
	cores = float64(before.cores) + float64(at.cores-before.cores)*min(1, (need-rate(before))/(rate(at)-rate(before)))
	return max(math.Ceil(cores*1000-1e-3), 1) / 1000, at, true
}

func (c curve) best() point {
	return slices.MaxFunc(c, func(p, q point) int { return cmp.Compare(p.value, q.value) })
}

func (c curve) spoilt() (err error) {
	for _, p := range c {
		err = cmp.Or(err, p.spoilt)
	}
	return err
}

// levelsOff reports whether half of the most cores did about as well as any number.
func (c curve) levelsOff() bool {
	return slices.ContainsFunc(c, func(p point) bool {
		return 2*p.cores <= c[len(c)-1].cores && p.value*leastGain > c.best().value
	})
}
