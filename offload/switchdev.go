package offload

import (
	"context"

	"github.com/fwdbench/fwdbench/offload/routes"
)

// switchdevPath is a switch that mirrors the kernel's table in hardware. It does
// so unasked, so there is nothing to activate.
type switchdevPath struct{ *fib }

func (p switchdevPath) Check(family routes.Family) error {
	if !p.router.driver.offloadsFIB() {
		return unsupported("the " + p.router.device.Driver + " driver is not known to offload the kernel's routes")
	}
	return p.checkFamily(family)
}

func (switchdevPath) Activate(context.Context) error   { return nil }
func (switchdevPath) Deactivate(context.Context) error { return nil }
