package pace

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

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
