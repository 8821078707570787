package kmod

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// An engine is the kernel's side of a method, for one CPU.
type engine interface {
	// run fills nanos with the durations of as many batches, which share keys
	// equally and in order. Without keys the batches are empty.
	run(j job, keys []key, nanos []int64) (hits int, err error)
	// another returns an engine that can run at the same time.
	another() (engine, error)
	close() error
}

// A job is what an engine is to time.
type job struct {
	function  function
	dependent bool
}

// A function is the module's enum lookup_function.
type function uint32

const (
	lookupIPv4 function = 1 + iota
	lookupIPv6
	routeOutputIPv6
)

// Timer times lookups by one method. Concurrent calls take turns.
type Timer struct {
	method Method

	mu     sync.Mutex
	engine engine // nil once closed
}

// Method returns the method that t times by.
func (t *Timer) Method() Method { return t.method }

// Close takes out of the kernel what opening t put there.
func (t *Timer) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.engine == nil {
		return nil
	}
	err := t.engine.close()
	t.engine = nil
	return err
}

// Time times the lookups of req in the calling thread's network namespace.
// It returns all the samples or none.
func (t *Timer) Time(ctx context.Context, req Request) (Samples, error) {
	samples, err := t.time(ctx, req)
	if err != nil {
		return Samples{}, fmt.Errorf("timing lookups: %w", err)
	}
	return samples, nil
}

func (t *Timer) time(ctx context.Context, req Request) (Samples, error) {
	if err := req.validate(); err != nil {
		return Samples{}, err
	}
	if req.function() == routeOutputIPv6 && t.method != Module {
		return Samples{}, unsupported("only the module can call ip6_route_output, and these lookups are timed by BPF")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.engine == nil {
		return Samples{}, os.ErrClosed
	}
	cpus, err := chooseCPUs(req.CPUs, req.threads())
	if err != nil {
		return Samples{}, err
	}

	// All is allocated first, so that no collection starts among the samples.
	batches := req.batchesFor(req.Lookups)
	s := Samples{Method: t.method, CPUs: cpus, Batch: req.batch(), Nanos: make([]int64, len(cpus)*batches)}
	workers := make([]*worker, len(cpus))
	for i := range workers {
		e := t.engine
		if i > 0 {
			if e, err = e.another(); err != nil {
				return Samples{}, err
			}
			defer e.close()
		}
		workers[i] = &worker{
			cycle: newCycle(e, req),
			// In step, one CPU would fetch into the shared cache for the others.
			first:  i * len(req.Destinations) / len(cpus),
			warmUp: make([]int64, req.batchesFor(len(req.Destinations))),
			nanos:  s.Nanos[i*batches:][:batches],
		}
	}
	if err := runCrew(ctx, workers, cpus); err != nil {
		return Samples{}, err
	}
	if slices.Min(s.Nanos) <= 0 {
		return Samples{}, fmt.Errorf("the kernel's clock stood still over a batch of %d: use larger batches or a finer clock source", s.Batch)
	}
	for _, w := range workers {
		s.Hits += w.hits
		s.Overhead += w.clockOverhead
	}
	s.Overhead /= int64(len(workers))
	s.Misses = len(s.Nanos)*s.Batch - s.Hits
	s.CyclesPerNano = workers[0].tscRate
	return s, nil
}

func runCrew(ctx context.Context, workers []*worker, cpus []int) error {
	namespace, err := os.Open(ownNamespace)
	if err != nil {
		return err
	}
	defer namespace.Close()

	var c crew
	c.warming.Store(int32(len(workers)))
	c.timing.Store(int32(len(workers)))
	group, ctx := errgroup.WithContext(ctx)
	for i, w := range workers {
		group.Go(func() error { return pinned(cpus[i], namespace, func() error { return w.work(ctx, &c) }) })
	}
	return group.Wait()
}
