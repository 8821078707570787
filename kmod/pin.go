package kmod

import (
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// pin keeps the calling goroutine on its thread, and so in its network
// namespace, and that thread on the highest of cpus. With no cpus it takes the
// highest that is allowed: CPU 0 tends to serve the most interrupts.
func pin(cpus []int) (cpu int, unpin func(), err error) {
	runtime.LockOSThread()
	var allowed, only unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		runtime.UnlockOSThread()
		return 0, nil, fmt.Errorf("reading the allowed CPUs: %w", err)
	}
	if len(cpus) > 0 {
		cpu = slices.Max(cpus)
	} else {
		cpu = highest(&allowed)
	}
	if cpu >= 0 {
		only.Set(cpu)
	}
	if err := unix.SchedSetaffinity(0, &only); err != nil {
		runtime.UnlockOSThread()
		return 0, nil, fmt.Errorf("pinning to CPU %d: %w", cpu, err)
	}
	return cpu, func() {
		// A thread that stays pinned must not go back to the scheduler.
		if unix.SchedSetaffinity(0, &allowed) == nil {
			runtime.UnlockOSThread()
		}
	}, nil
}

func highest(set *unix.CPUSet) int {
	cpu := -1
	for left := set.Count(); left > 0; {
		if cpu++; set.IsSet(cpu) {
			left--
		}
	}
	return cpu
}
