// Package pace decides when frames leave, and keeps a thread in place to send them.
package pace

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A sleep can overrun by this much, so the end of every wait is spun.
	spinTime = 400 * time.Microsecond
	// Rings go unread and cancellation unnoticed for the length of a sleep.
	longestSleep = time.Millisecond
)

var epoch = time.Now()

// Now reads the monotonic clock.
func Now() time.Duration { return time.Since(epoch) }

// SleepWithin sleeps through a part of a wait, if the wait is long enough to do so and
// still end on time.
func SleepWithin(wait time.Duration) {
	if wait > 2*spinTime {
		Sleep(min(wait-spinTime, longestSleep))
	}
}

// Sleep sleeps for about d. Unlike time.Sleep it needs no other thread to wake this one.
func Sleep(d time.Duration) {
	ts := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&ts, nil) // a signal only makes it shorter
}

// Wall converts a reading of Now to nanoseconds since 1970.
func Wall(t time.Duration) int64 { return epoch.UnixNano() + int64(t) }

// AllowedCPUs returns the CPUs that this thread may run on, highest first: the
// low ones tend to take the machine's interrupts and housekeeping.
func AllowedCPUs() ([]int, error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return nil, os.NewSyscallError("sched_getaffinity", err)
	}
	cpus := make([]int, set.Count())
	for cpu, i := 0, len(cpus)-1; i >= 0; cpu++ {
		if set.IsSet(cpu) {
			cpus[i] = cpu
			i--
		}
	}
	return cpus, nil
}

// Pinned calls f on a thread that runs on cpu alone.
func Pinned(cpu int, f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	var before, only unix.CPUSet
	if err := unix.SchedGetaffinity(0, &before); err != nil {
		return os.NewSyscallError("sched_getaffinity", err)
	}
	only.Set(cpu)
	if err := unix.SchedSetaffinity(0, &only); err != nil {
		return fmt.Errorf("moving to CPU %d: %w", cpu, err)
	}
	// The thread is handed back rather than ended: its end would send the death
	// signal to any child that it once forked.
	err := f()
	if restoreErr := unix.SchedSetaffinity(0, &before); err == nil && restoreErr != nil {
		return fmt.Errorf("leaving CPU %d: %w", cpu, restoreErr)
	}
	return err
}

// A Barrier gives several threads one starting time.
type Barrier struct {
	missing atomic.Int64
	opened  atomic.Int64
}

// NewBarrier returns a barrier for that many threads.
func NewBarrier(threads int) *Barrier {
	b := new(Barrier)
	b.missing.Store(int64(threads))
	return b
}

// Wait spins until all threads have come or ctx is done, and returns the time at
// which the last one came. A thread that slept here would start late.
func (b *Barrier) Wait(ctx context.Context) time.Duration {
	if b.missing.Add(-1) == 0 {
		b.opened.Store(int64(Now()))
	}
	for {
		if t := b.opened.Load(); t != 0 || ctx.Err() != nil {
			return time.Duration(t)
		}
	}
}
