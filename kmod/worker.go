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
	series []series

	clockOverhead int64
	tscRate       float64
}

// A series is the timed lookups of one kind.
type series struct {
	dependent bool
	nanos     []int64
	hits      int
}

func newWorker(e engine, req Request, first int, kinds []bool) *worker {
	w := &worker{cycle: newCycle(e, req), first: first, warmUp: make([]int64, req.batchesFor(len(req.Destinations)))}
	for _, dependent := range kinds {
		w.series = append(w.series, series{dependent: dependent, nanos: make([]int64, req.batchesFor(req.Lookups))})
	}
	return w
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
	if err = w.takeTurns(ctx); err != nil {
		return err
	}
	w.tscRate = cyclesPerNano(start)
	return w.await(ctx, &c.timing)
}

// takeTurns gives each series one call of the engine at a time.
func (w *worker) takeTurns(ctx context.Context) error {
	batches, turn := len(w.series[0].nanos), maxCall/w.batch
	for done := 0; done < batches; done += turn {
		for i := range w.series {
			s := &w.series[i]
			w.job.dependent = s.dependent
			hits, err := w.run(ctx, s.nanos[done:min(done+turn, batches)])
			if err != nil {
				return err
			}
			s.hits += hits
		}
	}
	return nil
}

func (w *worker) await(ctx context.Context, others *atomic.Int32) error {
	for others.Add(-1); others.Load() > 0; {
		if _, err := w.run(ctx, w.warmUp[:1]); err != nil {
			return err
		}
	}
	return nil
}
