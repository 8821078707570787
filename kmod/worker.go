package kmod

import (
	"context"
	"math"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"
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

// barriers count the workers that are still in each phase. Each keeps looking up
// until all have left it, so that no sample is taken with a CPU idle.
type barriers struct{ warming, timing atomic.Int32 }

// A worker times the lookups of one CPU.
type worker struct {
	engine       engine
	job          job
	destinations []netip.Addr
	batch        int
	first, next  int   // destinations
	keys         []key // room for one call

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
	w := &worker{
		engine: e, job: job{req.function(), req.Dependent}, destinations: req.Destinations, batch: req.batch(), first: first,
		keys: make([]key, maxCall), warmUp: make([]int64, req.batchesFor(len(req.Destinations))),
	}
	for _, dependent := range kinds {
		w.series = append(w.series, series{dependent: dependent, nanos: make([]int64, req.batchesFor(req.Lookups))})
	}
	return w
}

func (w *worker) work(ctx context.Context, b *barriers) (err error) {
	start := now()
	if w.clockOverhead, err = w.overhead(); err != nil {
		return err
	}
	w.next = w.first
	if _, err = w.run(ctx, w.warmUp); err != nil {
		return err
	}
	if err = w.await(ctx, &b.warming); err != nil {
		return err
	}
	w.next = w.first
	if err = w.alternate(ctx); err != nil {
		return err
	}
	w.tscRate = cyclesPerNano(start)
	return w.await(ctx, &b.timing)
}

// alternate gives each series one call of the engine at a time.
func (w *worker) alternate(ctx context.Context) error {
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

// overhead returns the median duration of an empty batch.
func (w *worker) overhead() (int64, error) {
	nanos := make([]int64, emptyBatches)
	if _, err := w.engine.run(w.job, nil, nanos); err != nil {
		return 0, err
	}
	slices.Sort(nanos)
	return nanos[len(nanos)/2], nil
}

// run times the next len(nanos) batches, going round and round the destinations.
func (w *worker) run(ctx context.Context, nanos []int64) (hits int, err error) {
	for call := range slices.Chunk(nanos, maxCall/w.batch) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		keys := w.keys[:len(call)*w.batch]
		for i := range keys {
			keys[i] = keyOf(w.destinations[w.next])
			if w.next++; w.next == len(w.destinations) {
				w.next = 0
			}
		}
		n, err := w.engine.run(w.job, keys, call)
		if err != nil {
			return 0, err
		}
		hits += n
	}
	return hits, nil
}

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
