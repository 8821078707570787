package kmod

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

const ownNamespace = "/proc/thread-self/ns/net"

// chooseCPUs returns the highest n of cpus, or of those that the thread may run
// on: CPU 0 tends to serve the most interrupts.
func chooseCPUs(cpus []int, n int) ([]int, error) {
	if len(cpus) == 0 {
		var allowed unix.CPUSet
		if err := unix.SchedGetaffinity(0, &allowed); err != nil {
			return nil, fmt.Errorf("reading the allowed CPUs: %w", err)
		}
		for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
			if allowed.IsSet(cpu) {
				cpus = append(cpus, cpu)
			}
		}
	}
	cpus = slices.Compact(slices.Sorted(slices.Values(cpus)))
	if len(cpus) < n {
		return nil, unsupported(fmt.Sprintf("%d CPUs are asked for, and only %d may be used", n, len(cpus)))
	}
	return cpus[len(cpus)-n:], nil
}

// pinned calls f on that CPU and in that network namespace. It must have a
// goroutine of its own, because the thread may have to end with it.
func pinned(cpu int, namespace *os.File, f func() error) error {
	runtime.LockOSThread()
	var allowed, only unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return fmt.Errorf("reading the allowed CPUs: %w", err)
	}
	if cpu >= 0 {
		only.Set(cpu)
	}
	if err := unix.SchedSetaffinity(0, &only); err != nil {
		return fmt.Errorf("pinning to CPU %d: %w", cpu, err)
	}
	home, err := os.Open(ownNamespace)
	if err != nil {
		return err
	}
	defer home.Close()
	if err := enter(namespace); err != nil {
		return fmt.Errorf("joining the caller's network namespace: %w", err)
	}
	err = f()
	if enter(home) == nil && unix.SchedSetaffinity(0, &allowed) == nil {
		runtime.UnlockOSThread()
	}
	return err
}

// enter spares a thread that is there already the privilege that moving takes.
func enter(namespace *os.File) error {
	want, err := namespace.Stat()
	if err != nil {
		return err
	}
	have, err := os.Stat(ownNamespace)
	if err != nil || os.SameFile(have, want) {
		return err
	}
	return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
}
