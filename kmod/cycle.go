package kmod

import (
	"context"
	"net/netip"
	"slices"
)

const (
	// maxCall bounds the lookups and the batches of one call to an engine, and
	// with them the time until a cancellation is seen. MAX_CALL in the module.
	maxCall = 4096
	// emptyBatches is how many times the clock's overhead is measured.
	emptyBatches = 255
)

// A key is a destination in network byte order. IPv4 takes the first four bytes.
type key = [16]byte

func keyOf(addr netip.Addr) (k key) {
	if addr.Is4() {
		*(*[4]byte)(k[:]) = addr.As4()
		return k
	}
	return addr.As16()
}

// A cycle feeds destinations to an engine, round and round.
type cycle struct {
	engine       engine
	job          job
	destinations []netip.Addr
	batch        int
	next         int   // destination
	keys         []key // room for one call
}

func newCycle(e engine, req Request) *cycle {
	return &cycle{engine: e, job: job{req.function(), req.Dependent}, destinations: req.Destinations, batch: req.batch(), keys: make([]key, maxCall)}
}

// overhead returns the median duration of an empty batch.
func (c *cycle) overhead() (int64, error) {
	nanos := make([]int64, emptyBatches)
	if _, err := c.engine.run(c.job, nil, nanos); err != nil {
		return 0, err
	}
	slices.Sort(nanos)
	return nanos[len(nanos)/2], nil
}

// run times the next len(nanos) batches.
func (c *cycle) run(ctx context.Context, nanos []int64) (hits int, err error) {
	for call := range slices.Chunk(nanos, maxCall/c.batch) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		keys := c.keys[:len(call)*c.batch]
		for i := range keys {
			keys[i] = keyOf(c.destinations[c.next])
			if c.next++; c.next == len(c.destinations) {
				c.next = 0
			}
		}
		n, err := c.engine.run(c.job, keys, call)
		if err != nil {
			return 0, err
		}
		hits += n
	}
	return hits, nil
}
