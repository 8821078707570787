package host

import (
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// TimeReference returns how long a fixed piece of work takes at this moment, on
// the highest CPU, where probes are sent and lookups timed. The work makes no
// system call, so it follows the machine's speed and not the kernel under test.
// Stored runs are compared by it: it must never change.
func TimeReference() (time.Duration, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed, highest unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return 0, os.NewSyscallError("sched_getaffinity", err)
	}
	for cpu, seen := 0, 0; seen < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			highest.Zero()
			highest.Set(cpu)
			seen++
		}
	}
	if err := unix.SchedSetaffinity(0, &highest); err != nil {
		return 0, os.NewSyscallError("sched_setaffinity", err)
	}

	keys := rand.New(rand.NewPCG(1, 1)).Perm(1000)
	scratch, times := make([]int, len(keys)), make([]time.Duration, 151)
	for i := range times {
		start := time.Now()
		referenceWork(keys, scratch)
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2], os.NewSyscallError("sched_setaffinity", unix.SchedSetaffinity(0, &allowed))
}

// referenceWork mixes branches and arithmetic, so that a busy SMT sibling slows
// it about as much as it slows forwarding.
func referenceWork(keys, scratch []int) {
	copy(scratch, keys)
	slices.Sort(scratch)
	var a, b, c, d, e, f uint64
	for i := range uint64(20_000) {
		a, b, c = a+(i^b>>3), b^(i+7), c+i*3
		d, e, f = d^c>>5, e+(i|9), f^e<<1
	}
	scratch[0] = int(a + b + c + d + e + f) // so that the compiler keeps the arithmetic
}
