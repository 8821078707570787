// Package xdp holds the XDP programs that forward frames. Their objects are
// committed, so that building fwdbench needs no C compiler.
package xdp

//go:generate go tool bpf2go -target bpfel fib bpf/fib.c -- -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu

import (
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/rlimit"
)

// A Forwarder is a loaded XDP program with its counters.
type Forwarder struct{ objects fibObjects }

// LoadFIB loads the program that forwards by the kernel's routing table.
func LoadFIB() (*Forwarder, error) {
	// Only kernels before 5.11 need this; there the load below tells if it failed.
	_ = rlimit.RemoveMemlock()

	var f Forwarder
	if err := loadFibObjects(&f.objects, nil); err != nil {
		return nil, err
	}
	return &f, nil
}

// Program returns the program to attach.
func (f *Forwarder) Program() *ebpf.Program { return f.objects.ForwardByFib }

// Verdicts counts the frames that the program has sent on, and those that it
// has left to the stack.
func (f *Forwarder) Verdicts() (redirected, passed int64, err error) {
	var perCPU []fibVerdicts
	if err := f.objects.Verdicts.Lookup(uint32(0), &perCPU); err != nil {
		return 0, 0, fmt.Errorf("reading the XDP counters: %w", err)
	}
	for _, v := range perCPU {
		redirected += int64(v.Redirected)
		passed += int64(v.Passed)
	}
	return redirected, passed, nil
}

// Close unloads the program once nothing has it attached.
func (f *Forwarder) Close() error { return f.objects.Close() }
