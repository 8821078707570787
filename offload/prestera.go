package offload

import (
	"context"
	"errors"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// prestera drives Marvell's switches. This follows Linux 6.12's
// drivers/net/ethernet/marvell/prestera, and has never run on one.
type prestera struct{ fibSwitch }

// Its FIB notifier ignores all but IPv4 (prestera_router.c).
func (d prestera) checkFIB(family routes.Family) error {
	if family == routes.IPv6 {
		return unsupported("the prestera driver offloads no IPv6 routes")
	}
	return d.fibSwitch.checkFIB(family)
}

func (d prestera) place(family routes.Family, flags rtnl.Flags) placement {
	if family == routes.IPv6 { // never flagged
		return trapped
	}
	return d.fibSwitch.place(family, flags)
}

// Its actions are accept, drop, trap, police and goto (prestera_flower.c).
func (prestera) checkFlower() (string, error) {
	return "", unsupported("prestera's flower rules can neither rewrite nor redirect frames; use switchdev")
}

func (d prestera) divertToCPU(context.Context) error  { return d.router.trap(d.router.trapFilter()) }
func (d prestera) endDiversion(context.Context) error { return d.router.endTrap() }

// cpuReceived adds up the traps of all ports: rx_packets counts every frame on the
// wire, and the driver reports each that it receives as a trap (prestera_rxtx.c).
func (d prestera) cpuReceived() (total int64, err error) {
	device := d.router.devlink
	if device == nil {
		return 0, errors.New("the switch's devlink device is not in this network namespace")
	}
	traps, err := device.Traps(device.handle)
	for _, trap := range traps {
		total += int64(trap.Packets)
	}
	return total, err
}
