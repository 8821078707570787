package offload

import (
	"context"

	"github.com/fwdbench/fwdbench/offload/routes"
)

// kernelKind is the kernel's own IP forwarding.
var kernelKind = Kind{Name: "kernel", Forwarder: Kernel, Baseline: true, UsesFIB: true, open: newKernelPath}

func newKernelPath(r *Router, _ PathSpec) Path { return kernelPath{&r.fib} }

type kernelPath struct{ *fib }

func (p kernelPath) Check(family routes.Family) error { return p.checkFamily(family) }

func (p kernelPath) Activate(ctx context.Context) error { return p.router.driver.divertToCPU(ctx) }

func (p kernelPath) Deactivate(ctx context.Context) error { return p.router.driver.endDiversion(ctx) }
