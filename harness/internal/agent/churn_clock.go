package agent

import (
	"context"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A Clock is a reading of an agent's clock. It runs evenly: NTP does not steer it.
type Clock struct {
	Now time.Duration
	ID  string // the same for agents that read the very same clock; empty if not known
}

// Clock reads it, also while another call is under way.
func (c *Client) Clock(ctx context.Context) (Clock, error) {
	return call[Clock](ctx, c, "Clock", None{})
}

func (s *service) Clock(_ None, clock *Clock) error {
	*clock = Clock{ID: clockID(), Now: rawClock()}
	return nil
}

func rawClock() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC_RAW, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}

var clockID = sync.OnceValue(func() string {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return ""
	}
	namespace, _ := os.Readlink("/proc/self/ns/time") // a kernel may have none
	return string(boot) + namespace
})
