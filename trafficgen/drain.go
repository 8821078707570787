package trafficgen

import (
	"context"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen/internal/pace"
)

const (
	drainNap  = 100 * time.Microsecond
	minLinger = 2 * time.Millisecond
)

// A receiver is a stream with frames out.
type receiver interface {
	receive() bool
	allBack() bool
}

// drain receives until limit has passed, or until all frames are back and their
// duplicates have had time to follow.
func drain(ctx context.Context, limit time.Duration, receivers ...receiver) error {
	start := pace.Now()
	deadline, lingering := start+limit, false
	for ctx.Err() == nil {
		// The clock is read first, so a thread that lost its CPU still looks once more.
		now := pace.Now()
		busy, allBack := false, true
		for _, r := range receivers {
			busy = r.receive() || busy
			allBack = allBack && r.allBack()
		}
		if allBack && !lingering {
			// The slower the path, the further behind a copy may trail.
			deadline, lingering = min(deadline, now+minLinger+2*(now-start)), true
		}
		switch {
		case now > deadline && (!busy || now > deadline+patience):
			return nil
		case !busy:
			pace.Nap(drainNap)
		}
	}
	return ctx.Err()
}
