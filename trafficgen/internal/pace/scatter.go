package pace

import (
	"math"
	"math/rand/v2"
)

// A Scatter picks one random point in each of a row of equal periods. Probes at
// fixed distances could fall in step with the router, and all meet the same fate.
type Scatter struct {
	// Next is the present point, or the largest uint64 when none is left.
	Next uint64

	origin       uint64
	period       float64
	taken, limit int
}

// NewScatter returns up to limit points from origin on. A period below one counts as one.
func NewScatter(origin uint64, period float64, limit int) Scatter {
	s := Scatter{origin: origin, period: min(max(period, 1), 1<<62), limit: limit}
	s.Advance()
	return s
}

// Advance moves to the next point.
func (s *Scatter) Advance() {
	if s.taken == s.limit {
		s.Next = math.MaxUint64
		return
	}
	from, to := uint64(float64(s.taken)*s.period), uint64(float64(s.taken+1)*s.period)
	s.Next = s.origin + from + rand.Uint64N(max(to-from, 1))
	s.taken++
}
