package pace

import (
	"context"
	"sync/atomic"
	"time"
)

// A Gate gives several threads one starting time.
type Gate struct {
	missing atomic.Int64
	opened  atomic.Int64
}

// NewGate returns a gate for that many threads.
func NewGate(threads int) *Gate {
	g := new(Gate)
	g.missing.Store(int64(threads))
	return g
}

// Wait spins until all threads have come or ctx is done, and returns the time at
// which the last one came. A thread that slept here would start late.
func (g *Gate) Wait(ctx context.Context) time.Duration {
	if g.missing.Add(-1) == 0 {
		g.opened.Store(int64(Now()))
	}
	for {
		if t := g.opened.Load(); t != 0 || ctx.Err() != nil {
			return time.Duration(t)
		}
	}
}
