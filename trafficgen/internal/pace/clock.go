// Package pace decides when frames leave, and keeps a thread in place to send them.
package pace

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A sleep can overrun by this much, so the end of every wait is spun.
	spinTime = 400 * time.Microsecond
	// Rings go unread and cancellation unnoticed for the length of a sleep.
	longestNap = time.Millisecond
)

var epoch = time.Now()

// Now reads the monotonic clock.
func Now() time.Duration { return time.Since(epoch) }

// Doze sleeps through a part of a wait, if the wait is long enough to do so and
// still end on time.
func Doze(wait time.Duration) {
	if wait > 2*spinTime {
		Nap(min(wait-spinTime, longestNap))
	}
}

// Nap sleeps for about d. Unlike time.Sleep it needs no other thread to wake this one.
func Nap(d time.Duration) {
	ts := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&ts, nil) // a signal only makes the nap shorter
}

// Wall converts a reading of Now to nanoseconds since 1970.
func Wall(t time.Duration) int64 { return epoch.UnixNano() + int64(t) }
