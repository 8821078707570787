package pace

import (
	"math"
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
