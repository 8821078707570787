package kmod

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
)

// fakeEngine takes 30 ns to read its clock and 10 ns for a lookup, or 100 for a
// dependent one. It has a route to the addresses whose fourth byte is odd.
type fakeEngine struct {
	seen    []byte // the fourth byte of each key
	cpus    unix.CPUSet
	stopped bool // the clock
}

func (e *fakeEngine) run(j job, keys []key, nanos []int64) (hits int, err error) {
	if len(keys) > maxCall || len(nanos) > maxCall {
		return 0, unix.E2BIG
	}
	for _, k := range keys {
		e.seen = append(e.seen, k[3])
		hits += int(k[3] & 1)
	}
	each := map[bool]int{false: 10, true: 100}[j.dependent]
	for i := range nanos {
		if !e.stopped {
			nanos[i] = int64(30 + each*len(keys)/len(nanos))
		}
	}
	return hits, unix.SchedGetaffinity(0, &e.cpus)
}

func (*fakeEngine) another() (engine, error) { return new(fakeEngine), nil }

func (*fakeEngine) close() error { return nil }

var three = []netip.Addr{
	netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("10.0.0.2"), netip.MustParseAddr("10.0.0.3"),
}

func TestTimeWarmsUpAndThenCycles(t *testing.T) {
	e := new(fakeEngine)
	got, err := (&Timer{method: Module, engine: e}).Time(t.Context(), Request{Destinations: three, Lookups: 7, Batch: 2})
	if err != nil {
		t.Fatal(err)
	}
	want := Samples{Method: Module, CPUs: got.CPUs, CyclesPerNano: got.CyclesPerNano, Batch: 2, Nanos: []int64{50, 50, 50, 50}, Overhead: 30, Hits: 5, Misses: 3}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("samples (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]byte{1, 2, 3, 1 /* timed: */, 1, 2, 3, 1, 2, 3, 1, 2}, e.seen); diff != "" {
		t.Errorf("order of lookups (-want +got):\n%s", diff)
	}
}

func TestBothKindsTakeTurns(t *testing.T) {
	// A call takes four batches, so each kind has a turn of four and a turn of one.
	req := Request{Destinations: make([]netip.Addr, 10_000), Lookups: 5000, Batch: 1000}
	for i := range req.Destinations {
		req.Destinations[i] = three[map[bool]int{true: 0, false: 1}[i < 4000 || i/1000 == 8]]
	}
	independent, dependent, err := (&Timer{engine: new(fakeEngine)}).TimeBoth(t.Context(), req)
	if err != nil || independent.Hits != 5000 || dependent.Misses != 5000 {
		t.Errorf("%d independent hits and %d dependent misses, want 5000 of each: %v", independent.Hits, dependent.Misses, err)
	}
	if !slices.Equal(independent.Nanos, slices.Repeat([]int64{10_030}, 5)) || !slices.Equal(dependent.Nanos, slices.Repeat([]int64{100_030}, 5)) {
		t.Errorf("independent batches took %v, and dependent ones %v", independent.Nanos, dependent.Nanos)
	}
}

func TestWorkerCarriesOnAcrossCalls(t *testing.T) {
	e := new(fakeEngine)
	if _, err := newWorker(e, Request{Destinations: three, Batch: 1000}, 0, nil).run(t.Context(), make([]int64, 9)); err != nil || len(e.seen) != 9000 {
		t.Fatalf("%d lookups, want 9000; error %v", len(e.seen), err)
	}
	for i, b := range e.seen {
		if int(b) != i%3+1 {
			t.Fatalf("lookup %d went to 10.0.0.%d", i, b)
		}
	}
}

func TestTimePinsAndUnpins(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.CPUSet
	e := new(fakeEngine)
	err1 := unix.SchedGetaffinity(0, &before)
	s, err2 := (&Timer{engine: e}).Time(t.Context(), Request{Destinations: three, Lookups: 1})
	if err := errors.Join(err1, err2, unix.SchedGetaffinity(0, &after)); err != nil {
		t.Fatal(err)
	}
	if cpu := s.CPUs[0]; e.cpus.Count() != 1 || !e.cpus.IsSet(cpu) || !before.IsSet(cpu) || before.IsSet(cpu+1) {
		t.Errorf("ran on %v and reports CPU %d, want the last of %v", e.cpus, cpu, before)
	}
	if after != before {
		t.Errorf("the thread is left on %v, was on %v", after, before)
	}
}

func TestTimeRefuses(t *testing.T) {
	one := func(s string) []netip.Addr { return []netip.Addr{netip.MustParseAddr(s)} }
	for want, req := range map[string]Request{
		"no destinations":      {Lookups: 1},
		"too few":              {Destinations: three},
		"more than":            {Destinations: three, Lookups: 1 << 62},
		"batch of -1":          {Destinations: three, Lookups: 1, Batch: -1},
		"batch of 1025":        {Destinations: three, Lookups: 1, Batch: 1025},
		"zero address":         {Destinations: []netip.Addr{{}}, Lookups: 1},
		"different families":   {Destinations: append(one("2001:db8::1"), three...), Lookups: 1},
		"fe80::1 is never":     {Destinations: one("fe80::1"), Lookups: 1},
		"10.0.0.1 is never":    {Destinations: one("::ffff:10.0.0.1"), Lookups: 1},
		"pinning to CPU -1":    {Destinations: three, Lookups: 1, CPUs: []int{-1}},
		"pinning to CPU 99999": {Destinations: three, Lookups: 1, CPUs: []int{99999}},
		"only 1 may be used":   {Destinations: three, Lookups: 1, Threads: 2, CPUs: []int{0, 0}},
		"-1 threads":           {Destinations: three, Lookups: 1, Threads: -1},
		"only the module":      {Destinations: one("2001:db8::1"), Lookups: 1, RouteOutput: true},
		"clock stood still":    {Destinations: three, Lookups: 1},
	} {
		_, err := (&Timer{engine: &fakeEngine{stopped: true}}).Time(t.Context(), req)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTimeAfterCancelOrClose(t *testing.T) {
	timer, req := &Timer{engine: new(fakeEngine)}, Request{Destinations: three, Lookups: 1}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := timer.Time(ctx, req); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
	if err := errors.Join(timer.Close(), timer.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := timer.Time(t.Context(), req); !errors.Is(err, os.ErrClosed) {
		t.Errorf("closed: got %v", err)
	}
}
