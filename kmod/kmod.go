// Package kmod times the kernel's route lookup from inside the kernel.
//
// [OpenModule] loads a kernel module that calls the lookup and nothing else.
// [OpenBPF] needs no module, but times the bpf_fib_lookup helper, which also
// checks the port and the MTU and finds the neighbour. [OpenTable] times the bare
// search of another algorithm under BPF, on routes that the caller gives. No two
// of these are comparable. [OpenCommon] puts any algorithm, the kernel's too,
// behind one entry, so that they are.
//
// The kernel's routes are those of the calling thread's network namespace, and
// none is changed.
package kmod

import (
	"errors"
	"fmt"
	"net/netip"
)

// ErrNotSupported is wrapped by the errors that say that a method cannot run
// here, for want of a privilege or of a kernel feature.
var ErrNotSupported = errors.ErrUnsupported

// Method is a way to time lookups.
type Method string

// The methods.
const (
	Module Method = "module"     // fib_lookup, fib6_lookup or ip6_route_output, called by a kernel module
	BPF    Method = "bpf"        // bpf_fib_lookup or a Table, called under BPF_PROG_RUN
	Common Method = "bpf-common" // any algorithm in the place of the table lookup of bpf_fib_lookup
)

const (
	defaultBatch = 256
	maxBatch     = 1024 // MAX_BATCH in the C sources
	maxBatches   = 1 << 24
)

// Request says which lookups to time.
type Request struct {
	// Destinations are of one family. All are looked up once to warm the
	// caches; timing then cycles through them from the first.
	Destinations []netip.Addr `json:"destinations"`
	// Lookups is how many to time on each CPU. It is rounded up to whole batches.
	Lookups int `json:"lookups"`
	// Batch is the number of lookups between two reads of the clock, at most
	// 1,024. Zero means 256.
	Batch int `json:"batch,omitempty"`
	// Threads is the number of CPUs that look up at once. Zero means one.
	Threads int `json:"threads,omitempty"`
	// RouteOutput times ip6_route_output in place of the IPv6 table lookup.
	// Only the module can, and IPv4 ignores it.
	RouteOutput bool `json:"route_output,omitempty"`
	// Dependent computes each destination from the answer before it, so that the
	// time of a lookup is its latency. Otherwise the CPU overlaps the lookups and
	// their cache misses, and the time is the inverse of their throughput.
	Dependent bool `json:"dependent,omitempty"`
	// CPUs are those that may be used; the threads are pinned to the highest.
	// Empty means those that the caller may run on.
	CPUs []int `json:"cpus,omitempty"`
}

// Samples are raw timings. One lookup of batch i took, on average,
// (Nanos[i] - Overhead) / Batch nanoseconds.
type Samples struct {
	Method Method `json:"method"`
	// CPUs are where the lookups ran.
	CPUs []int `json:"cpus"`
	// Batch is the number of lookups in each sample.
	Batch int `json:"batch"`
	// Nanos holds the duration of each batch, Overhead included: all of the
	// first CPU's in order, then the next one's.
	Nanos []int64 `json:"nanos"`
	// Overhead is the median duration of a batch of no lookups, in nanoseconds.
	Overhead int64 `json:"overhead"`
	// CyclesPerNano is the rate of the TSC against the clock of Nanos, as
	// measured meanwhile. It is zero on a CPU without a TSC.
	CyclesPerNano float64 `json:"cycles_per_ns,omitempty"`
	// Hits counts the timed lookups that found a unicast route.
	Hits int `json:"hits"`
	// Misses counts the others: no route, a rejecting one or a local address.
	Misses int `json:"misses"`
}

func (r Request) batch() int {
	if r.Batch == 0 {
		return defaultBatch
	}
	return r.Batch
}

func (r Request) batchesFor(lookups int) int { return (lookups + r.batch() - 1) / r.batch() }

func (r Request) threads() int { return max(r.Threads, 1) }

func (r Request) function() function {
	switch {
	case r.Destinations[0].Is4():
		return lookupIPv4
	case r.RouteOutput:
		return routeOutputIPv6
	}
	return lookupIPv6
}

func (r Request) validate() error {
	switch {
	case len(r.Destinations) == 0:
		return errors.New("no destinations")
	case r.Batch < 0 || r.Batch > maxBatch:
		return fmt.Errorf("a batch of %d lookups is outside 1 to %d", r.Batch, maxBatch)
	case r.Lookups < 1:
		return fmt.Errorf("%d lookups are too few", r.Lookups)
	case r.Threads < 0:
		return fmt.Errorf("%d threads are too few", r.Threads)
	case r.Lookups/r.batch() > maxBatches/r.threads():
		return fmt.Errorf("%d lookups make more than %d batches of %d", r.Lookups, maxBatches/r.threads(), r.batch())
	}
	for _, dst := range r.Destinations {
		switch {
		case !dst.IsValid():
			return errors.New("a destination is the zero address")
		case dst.Is4() != r.Destinations[0].Is4():
			return fmt.Errorf("destinations %v and %v are of different families", r.Destinations[0], dst)
		case dst.Is6() && (dst.Is4In6() || !dst.IsGlobalUnicast()):
			// bpf_fib_lookup turns scoped addresses away without a lookup.
			return fmt.Errorf("destination %v is never forwarded", dst)
		}
	}
	return nil
}
