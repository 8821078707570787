package trafficgen

import (
	"fmt"
	"time"
)

// maxBurst is one NAPI poll's worth of frames, and a quarter of a veth's queue.
const maxBurst = 64

// MaxLag returns how far a sender may fall behind at that rate, and still be
// steady once it has caught up: by 64 frames, or by 100 µs if that is more.
func MaxLag(rate float64) time.Duration {
	return max(stallTime, time.Duration(maxBurst/rate*float64(time.Second)))
}

// Unsteady says why a load was not the even one asked for at that rate, or is
// empty. It does not look at what came back, so that repeating such loads favours
// neither outcome.
func (r Result) Unsteady(rate float64) string {
	switch {
	case r.Sent == 0 || r.Rate < rate*(1-rateTolerance):
		return fmt.Sprintf("the tester sent %.0f of the %.0f frames a second asked for", r.Rate, rate)
	case r.Stall > MaxLag(rate):
		return fmt.Sprintf("the tester fell behind by %v and caught up in a burst", r.Stall)
	}
	return ""
}
