package kmod

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/errs"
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
	samples, err := t.time(ctx, req, req.Dependent)
	if err != nil {
		return Samples{}, fmt.Errorf("timing lookups: %w", err)
	}
	return samples[0], nil
}

// TimeBoth is Time of independent and of dependent lookups, whatever req says.
// They take turns along the destinations, so that both meet the same caches and
// the same speed of the machine.
func (t *Timer) TimeBoth(ctx context.Context, req Request) (independent, dependent Samples, err error) {
	samples, err := t.time(ctx, req, false, true)
	if err != nil {
		return Samples{}, Samples{}, fmt.Errorf("timing lookups: %w", err)
	}
	return samples[0], samples[1], nil
}

// time returns samples for each kind of lookup, dependent or not.
func (t *Timer) time(ctx context.Context, req Request, kinds ...bool) ([]Samples, error) {
	if err := req.validate(); err != nil {
		return nil, err
	}
	if req.function() == routeOutputIPv6 && t.method != Module {
		return nil, errs.Unsupported("only the module can call ip6_route_output, and these lookups are timed by BPF")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.engine == nil {
		return nil, os.ErrClosed
	}
	cpus, err := chooseCPUs(req.CPUs, req.threads())
	if err != nil {
		return nil, err
	}

	// All is allocated first, so that no collection starts among the samples.
	workers := make([]*worker, len(cpus))
	for i := range workers {
		e := t.engine
		if i > 0 {
			if e, err = e.another(); err != nil {
				return nil, err
			}
			defer e.close()
		}
		// In step, one CPU would fetch into the shared cache for the others.
		workers[i] = newWorker(e, req, i*len(req.Destinations)/len(cpus), kinds)
	}
	if err := runWorkers(ctx, workers, cpus); err != nil {
		return nil, err
	}
	samples := make([]Samples, len(kinds))
	for kind := range samples {
		s := &samples[kind]
		*s = Samples{Method: t.method, CPUs: cpus, Batch: req.batch(), CyclesPerNano: workers[0].tscRate}
		for _, w := range workers {
			s.Nanos = append(s.Nanos, w.series[kind].nanos...)
			s.Hits += w.series[kind].hits
			s.Overhead += w.clockOverhead
		}
		if slices.Min(s.Nanos) <= 0 {
			return nil, fmt.Errorf("the kernel's clock stood still over a batch of %d: use larger batches or a finer clock source", s.Batch)
		}
		s.Overhead /= int64(len(workers))
		s.Misses = len(s.Nanos)*s.Batch - s.Hits
	}
	return samples, nil
}

func runWorkers(ctx context.Context, workers []*worker, cpus []int) error {
	namespace, err := os.Open(ownNamespace)
	if err != nil {
		return err
	}
	defer namespace.Close()

	var b barriers
	b.warming.Store(int32(len(workers)))
	b.timing.Store(int32(len(workers)))
	group, ctx := errgroup.WithContext(ctx)
	for i, w := range workers {
		group.Go(func() error { return pinned(cpus[i], namespace, func() error { return w.work(ctx, &b) }) })
	}
	return group.Wait()
}

const ownNamespace = "/proc/thread-self/ns/net"

// chooseCPUs returns the highest n of cpus, or of those that the thread may run
// on: CPU 0 tends to serve the most interrupts.
func chooseCPUs(cpus []int, n int) ([]int, error) {
	if len(cpus) == 0 {
		var allowed unix.CPUSet
		if err := unix.SchedGetaffinity(0, &allowed); err != nil {
			return nil, fmt.Errorf("reading the allowed CPUs: %w", err)
		}
		for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
			if allowed.IsSet(cpu) {
				cpus = append(cpus, cpu)
			}
		}
	}
	cpus = slices.Compact(slices.Sorted(slices.Values(cpus)))
	if len(cpus) < n {
		return nil, errs.Unsupportedf("%d CPUs are asked for, and only %d may be used", n, len(cpus))
	}
	return cpus[len(cpus)-n:], nil
}

// pinned calls f on that CPU and in that network namespace. It must have a
// goroutine of its own, because the thread may have to end with it.
func pinned(cpu int, namespace *os.File, f func() error) error {
	runtime.LockOSThread()
	var allowed, only unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return fmt.Errorf("reading the allowed CPUs: %w", err)
	}
	if cpu >= 0 {
		only.Set(cpu)
	}
	if err := unix.SchedSetaffinity(0, &only); err != nil {
		return fmt.Errorf("pinning to CPU %d: %w", cpu, err)
	}
	home, err := os.Open(ownNamespace)
	if err != nil {
		return err
	}
	defer home.Close()
	if err := enter(namespace); err != nil {
		return fmt.Errorf("joining the caller's network namespace: %w", err)
	}
	err = f()
	if enter(home) == nil && unix.SchedSetaffinity(0, &allowed) == nil {
		runtime.UnlockOSThread()
	}
	return err
}

// enter needs no privilege if the thread is there already.
func enter(namespace *os.File) error {
	want, err := namespace.Stat()
	if err != nil {
		return err
	}
	have, err := os.Stat(ownNamespace)
	if err != nil || os.SameFile(have, want) {
		return err
	}
	return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
}
