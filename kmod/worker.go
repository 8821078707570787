package kmod

import (
	"context"
	"sync/atomic"
)

// A crew is the workers of one measurement. Each keeps looking up until all
// have reached the same point, so that no sample is taken with a CPU idle.
type crew struct {
	warming, timing atomic.Int32 // how many still are
}

// A worker times the lookups of one CPU.
type worker struct {
	*cycle
	first  int     // destination
	warmUp []int64 // durations that are discarded
	nanos  []int64

	clockOverhead int64
	hits          int
	tscRate       float64
}

func (w *worker) work(ctx context.Context, c *crew) (err error) {
	start := now()
	if w.clockOverhead, err = w.overhead(); err != nil {
		return err
	}
	w.next = w.first
	if _, err = w.run(ctx, w.warmUp); err != nil {
		return err
	}
	if err = w.await(ctx, &c.warming); err != nil {
		return err
	}
	w.next = w.first
	if w.hits, err = w.run(ctx, w.nanos); err != nil {
		return err
	}
	w.tscRate = cyclesPerNano(start)
	return w.await(ctx, &c.timing)
}

func (w *worker) await(ctx context.Context, others *atomic.Int32) error {
	for others.Add(-1); others.Load() > 0; {
		if _, err := w.run(ctx, w.warmUp[:1]); err != nil {
			return err
		}
	}
	return nil
}
