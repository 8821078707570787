package offload

import (
	"context"

	"github.com/fwdbench/fwdbench/offload/routes"
)

// kernelPath is the kernel's own IP forwarding: the baseline for all the others.
type kernelPath struct{ *fib }

func (p kernelPath) Check(family routes.Family) error { return p.checkFamily(family) }

func (p kernelPath) Activate(ctx context.Context) error { return p.router.driver.divertToCPU(ctx) }

func (p kernelPath) Deactivate(ctx context.Context) error { return p.router.driver.endDiversion(ctx) }
