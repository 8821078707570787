package machine

import (
	"fmt"
	"regexp"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A Meter names what does a router's forwarding: kernel threads, or else whole CPUs.
type Meter struct{ Threads, CPUs []int }

// Cores returns how many it watches.
func (m Meter) Cores() int { return len(m.Threads) + len(m.CPUs) }

// A Busy is a reading of a meter. Only the difference of two means anything.
type Busy struct {
	Time   time.Duration
	Method string // "thread", "idle" or "ticks"
}

// Busy reads the meter, softirqs included.
//
// The kernel's own figure for softirq time is a sample at each tick, unless it
// was built otherwise. But the scheduler times a thread exactly, and a tickless
// kernel times every stay in idle, which any interrupt ends.
func (r Root) Busy(m Meter) (Busy, error) {
	proc, err := procfs.NewFS(r.Path("proc"))
	if err != nil {
		return Busy{}, err
	}
	if len(m.Threads) > 0 {
		return threadTime(proc, m.Threads)
	}

	busy := Busy{Method: "ticks"}
	if tickless.MatchString(r.Text("proc/timer_list")) {
		busy.Method = "idle"
	}
	stat, err := proc.Stat()
	if err != nil {
		return Busy{}, err
	}
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &now); err != nil {
		return Busy{}, err
	}
	for _, n := range m.CPUs {
		cpu, ok := stat.CPU[int64(n)]
		if !ok {
			return Busy{}, fmt.Errorf("CPU %d is not online", n)
		}
		busy.Time += time.Duration(now.Nano()) - time.Duration((cpu.Idle+cpu.Iowait)*float64(time.Second))
	}
	return busy, nil
}

// tickless matches "nohz_mode" until Linux 6.8, and "nohz" since.
var tickless = regexp.MustCompile(`\.nohz(_mode)? *: [1-9]`)

func threadTime(proc procfs.FS, threads []int) (Busy, error) {
	busy := Busy{Method: "thread"}
	for _, id := range threads {
		var stat procfs.ProcSchedstat
		thread, err := proc.Proc(id)
		if err == nil {
			stat, err = thread.Schedstat()
		}
		if err != nil {
			return Busy{}, fmt.Errorf("timing the router's thread %d: %w", id, err)
		}
		busy.Time += time.Duration(stat.RunningNanoseconds)
	}
	return busy, nil
}
