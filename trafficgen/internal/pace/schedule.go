package pace

import (
	"math"
	"math/rand/v2"
	"time"
)

// A Schedule gives each slot of one sender a time, counted from the start of the
// run. Times come from the slot's number, so errors do not add up.
//
// The rate climbs evenly from zero during Ramp and then stays. Several senders
// share a rate by taking its slots in turn.
type Schedule struct {
	Rate            float64 // of all senders, a second; at 0 every slot is due at once
	Ramp            time.Duration
	Sender, Senders int
}

// At returns the time of a slot.
func (s Schedule) At(slot uint64) time.Duration {
	if s.Rate == 0 {
		return 0
	}
	ramp := float64(s.Ramp)
	atFullRate := (float64(slot)*float64(s.Senders) + float64(s.Sender)) * 1e9 / s.Rate
	if atFullRate < ramp/2 {
		return time.Duration(math.Sqrt(2 * ramp * atFullRate))
	}
	return time.Duration(atFullRate + ramp/2)
}

// Before returns the number of slots whose time is before t.
func (s Schedule) Before(t time.Duration) uint64 {
	switch {
	case t <= 0:
		return 0
	case s.Rate == 0:
		return math.MaxUint64
	}
	atFullRate := float64(t) - float64(s.Ramp)/2
	if t < s.Ramp {
		atFullRate = float64(t) * float64(t) / float64(2*s.Ramp)
	}
	return s.Share(uint64(math.Ceil(atFullRate * s.Rate / 1e9)))
}

// Share returns how many of the first n slots of all senders are this one's.
func (s Schedule) Share(n uint64) uint64 {
	return (n + uint64(s.Senders-1-s.Sender)) / uint64(s.Senders)
}

// A Jitter picks one random point in each of a row of equal periods. Probes at
// fixed distances could fall in step with the router, and all meet the same fate.
type Jitter struct {
	// Next is the present point, or the largest uint64 when none is left.
	Next uint64

	origin       uint64
	period       float64
	taken, limit int
}

// NewJitter returns up to limit points from origin on. A period below one counts as one.
func NewJitter(origin uint64, period float64, limit int) Jitter {
	s := Jitter{origin: origin, period: min(max(period, 1), 1<<62), limit: limit}
	s.Advance()
	return s
}

// Advance moves to the next point.
func (s *Jitter) Advance() {
	if s.taken == s.limit {
		s.Next = math.MaxUint64
		return
	}
	from, to := uint64(float64(s.taken)*s.period), uint64(float64(s.taken+1)*s.period)
	s.Next = s.origin + from + rand.Uint64N(max(to-from, 1))
	s.taken++
}
