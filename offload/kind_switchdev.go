package offload

import (
	"context"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// switchdevKind is a switch that mirrors the kernel's table in hardware. It does
// so unasked, so there is nothing to activate.
var switchdevKind = Kind{
	Name: "switchdev", Forwarder: Hardware, UsesFIB: true,
	open: func(r *Router, _ PathSpec) Path { return switchdevPath{&r.fib} },
}

type switchdevPath struct{ *fib }

func (p switchdevPath) Check(family routes.Family) error {
	if err := p.router.driver.checkFIB(family); err != nil {
		return err
	}
	return p.checkFamily(family)
}

func (p switchdevPath) Program(ctx context.Context, table *routes.Table) (Installed, error) {
	if _, err := p.fib.Program(ctx, table); err != nil {
		return Installed{}, err
	}
	return p.inDevice, nil
}

// Counters adds the switch's own count of what it routed to the egress port.
func (p switchdevPath) Counters() (Counters, error) {
	c, err := p.router.counters()
	if err != nil {
		return c, err
	}
	stats, err := p.router.conn.OffloadStats(p.router.egress)
	c.DeviceCounts, c.DeviceForwarded = stats.HasL3, int64(stats.L3Transmitted)
	return c, err
}

func (switchdevPath) Activate(context.Context) error   { return nil }
func (switchdevPath) Deactivate(context.Context) error { return nil }

// fibSwitch is what the drivers share that take the kernel's routes from a work
// queue and flag each one. They follow the namespace of their devlink device,
// wherever the ports are.
type fibSwitch struct{ plainNIC }

func (d fibSwitch) checkFIB(routes.Family) error {
	if d.router.devlink == nil {
		return unsupported("the " + d.router.device.Driver + " device follows the routes of another network namespace than its ports are in")
	}
	return nil
}

func (d fibSwitch) settle(ctx context.Context) error {
	if d.router.devlink == nil {
		return nil
	}
	return d.router.fence(ctx)
}

// place heeds the next hop too: a route in hardware whose next hop is not sends
// its frames to the CPU.
func (d fibSwitch) place(_ routes.Family, f rtnl.Flags) placement {
	switch {
	case f.Failed:
		return failed
	case f.Offload && f.HopOffload && !f.HopTrap:
		return offloaded
	case f.Offload, f.Trap, d.router.devlink == nil:
		return trapped
	}
	return pending
}
