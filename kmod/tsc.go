package kmod

import (
	"math"
	"time"
)

// An instant is one moment on the kernel's monotonic clock and on the TSC.
type instant struct {
	clock time.Time
	tsc   uint64
}

// now keeps the tightest of a few readings, since one may be interrupted.
func now() (best instant) {
	least := uint64(math.MaxUint64)
	for range 8 {
		before, clock, after := readTSC(), time.Now(), readTSC()
		if width := after - before; width < least {
			least, best = width, instant{clock, before + width/2}
		}
	}
	return best
}

// cyclesPerNano returns the TSC's rate since start, which was read on this CPU.
func cyclesPerNano(start instant) float64 {
	end := now()
	elapsed := end.clock.Sub(start.clock)
	if elapsed <= 0 || end.tsc <= start.tsc {
		return 0
	}
	return math.Round(1e4*float64(end.tsc-start.tsc)/float64(elapsed)) / 1e4
}
