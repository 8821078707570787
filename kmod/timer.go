package kmod

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// maxCall bounds the lookups and the batches of one call to an engine, and
	// with them the time until a cancellation is seen. MAX_CALL in the module.
	maxCall = 4096
	// emptyBatches is how many times the clock's overhead is measured.
	emptyBatches = 255
)

// An engine is the kernel's side of a method.
type engine interface {
	// run fills nanos with the durations of as many batches, which share keys
	// equally and in order. Without keys the batches are empty.
	run(family uint8, keys []key, nanos []int64) (hits int, err error)
	close() error
}

// A key is a destination in network byte order. IPv4 takes the first four bytes.
type key = [16]byte

func keyOf(addr netip.Addr) (k key) {
	if addr.Is4() {
		*(*[4]byte)(k[:]) = addr.As4()
		return k
	}
	return addr.As16()
}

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
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.engine == nil {
		return Samples{}, os.ErrClosed
	}
	cpu, unpin, err := pin(req.CPUs)
	if err != nil {
		return Samples{}, err
	}
	defer unpin()

	// All is allocated first, so that no collection starts among the samples.
	c := newCycle(t.engine, req.Destinations, req.batch())
	warmUp := make([]int64, c.batchesFor(len(req.Destinations)))
	s := Samples{Method: t.method, CPU: cpu, Batch: c.batch, Nanos: make([]int64, c.batchesFor(req.Lookups))}

	if s.Overhead, err = c.overhead(); err != nil {
		return Samples{}, err
	}
	if _, err = c.run(ctx, warmUp); err != nil {
		return Samples{}, err
	}
	if s.Hits, err = c.run(ctx, s.Nanos); err != nil {
		return Samples{}, err
	}
	if slices.Min(s.Nanos) <= 0 {
		return Samples{}, fmt.Errorf("the kernel's clock stood still over a batch of %d: use larger batches or a finer clock source", s.Batch)
	}
	s.Misses = len(s.Nanos)*s.Batch - s.Hits
	return s, nil
}

// A cycle feeds destinations to an engine, round and round.
type cycle struct {
	engine       engine
	destinations []netip.Addr
	family       uint8
	batch        int
	keys         []key // room for one call
}

func newCycle(e engine, destinations []netip.Addr, batch int) *cycle {
	c := &cycle{engine: e, destinations: destinations, family: unix.AF_INET6, batch: batch, keys: make([]key, maxCall)}
	if destinations[0].Is4() {
		c.family = unix.AF_INET
	}
	return c
}

func (c *cycle) batchesFor(lookups int) int { return (lookups + c.batch - 1) / c.batch }

// overhead returns the median duration of an empty batch.
func (c *cycle) overhead() (int64, error) {
	nanos := make([]int64, emptyBatches)
	if _, err := c.engine.run(c.family, nil, nanos); err != nil {
		return 0, err
	}
	slices.Sort(nanos)
	return nanos[len(nanos)/2], nil
}

// run times len(nanos) batches, starting at the first destination.
func (c *cycle) run(ctx context.Context, nanos []int64) (hits int, err error) {
	next := 0
	for call := range slices.Chunk(nanos, maxCall/c.batch) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		keys := c.keys[:len(call)*c.batch]
		for i := range keys {
			keys[i] = keyOf(c.destinations[next])
			next = (next + 1) % len(c.destinations)
		}
		n, err := c.engine.run(c.family, keys, call)
		if err != nil {
			return 0, err
		}
		hits += n
	}
	return hits, nil
}
