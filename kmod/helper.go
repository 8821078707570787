package kmod

import (
	"errors"
	"fmt"
	"net"
	"os"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/features"
	"github.com/cilium/ebpf/rlimit"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/kmod/internal/bpftimer"
)

// OpenBPF returns a Timer of bpf_fib_lookup, asked as for a frame that came in
// on the port named ingress. The Timer belongs to the caller's network
// namespace, and forwarding must be on for that port when it is used.
//
// Without the privilege or the kernel feature the error wraps [ErrNotSupported].
func OpenBPF(ingress string) (*Timer, error) {
	port, err := net.InterfaceByName(ingress)
	if err != nil {
		return nil, fmt.Errorf("ingress port %q: %w", ingress, err)
	}
	// Kernels before 5.11 charge BPF to this limit. If it stays too low, loading says so.
	_ = rlimit.RemoveMemlock()

	e, err := openHelper(port)
	if err != nil {
		return nil, err
	}
	return &Timer{method: BPF, engine: e}, nil
}

func openHelper(port *net.Interface) (_ engine, err error) {
	e := &helperEngine{port: port}
	if err := bpftimer.LoadHelperObjects(&e.objects, nil); err != nil {
		return nil, explainBPF(err)
	}
	if e.keys, err = e.objects.Batch.Memory(); err != nil {
		return nil, errors.Join(explainBPF(err), e.close())
	}
	return e, nil
}

func explainBPF(err error) error {
	switch {
	case errors.Is(err, unix.EPERM):
		return errs.Unsupported("timing lookups with BPF needs root, or CAP_BPF and CAP_NET_ADMIN, outside any user namespace")
	case errors.Is(err, unix.ENOSYS), errors.Is(err, ebpf.ErrNotSupported),
		errors.Is(features.HaveProgramHelper(ebpf.SchedCLS, asm.FnFibLookup), ebpf.ErrNotSupported):
		return errs.Unsupported("this kernel cannot run the BPF program that times lookups: " + err.Error())
	}
	return fmt.Errorf("loading the BPF lookup timer: %w", err)
}

// helperEngine runs the program once for each batch.
type helperEngine struct {
	port    *net.Interface
	objects bpftimer.HelperObjects
	keys    *ebpf.Memory // the program's array, mapped
	frame   [64]byte     // BPF_PROG_RUN wants one; the program never reads it
}

func (e *helperEngine) run(j job, keys []key, nanos []int64) (hits int, err error) {
	batch := len(keys) / len(nanos)
	request := bpftimer.HelperRequest{Ifindex: uint32(e.port.Index), Family: unix.AF_INET6, Count: uint32(batch)}
	if j.function == lookupIPv4 {
		request.Family = unix.AF_INET
	}
	if j.dependent {
		request.Dependent = 1
	}
	if err := e.objects.Request.Set(&request); err != nil {
		return 0, err
	}
	for i := range nanos {
		reply, err := e.runBatch(keys[i*batch:][:batch])
		if err != nil {
			return 0, err
		}
		nanos[i] = reply.Nanos
		hits += int(reply.Hits)
	}
	return hits, nil
}

func (e *helperEngine) runBatch(keys []key) (reply bpftimer.HelperReply, err error) {
	if len(keys) > 0 {
		if _, err := e.keys.WriteAt(bytesOf(keys), 0); err != nil {
			return reply, err
		}
	}
	if _, err := e.objects.TimeBatch.Run(&ebpf.RunOptions{Data: e.frame[:]}); err != nil {
		return reply, err
	}
	if err := e.objects.Reply.Get(&reply); err != nil {
		return reply, err
	}
	return reply, checkVerdict(reply.Verdict, e.port)
}

// checkVerdict fails if the helper returned before it looked anything up.
func checkVerdict(verdict int32, port *net.Interface) error {
	switch {
	case verdict == unix.BPF_FIB_LKUP_RET_FWD_DISABLED:
		return errs.Unsupported("forwarding of this family is off on " + port.Name + ", and bpf_fib_lookup then looks nothing up; it needs a port whose forwarding sysctl is 1")
	case verdict < 0:
		return fmt.Errorf("on %s: %w", port.Name, os.NewSyscallError("bpf_fib_lookup", unix.Errno(-verdict)))
	}
	return nil
}

func (e *helperEngine) another() (engine, error) { return openHelper(e.port) }

func (e *helperEngine) close() error { return e.objects.Close() }

func bytesOf(keys []key) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(keys))), len(keys)*len(key{}))
}
