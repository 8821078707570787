package offload

import (
	"context"
	"strings"

	"github.com/vishvananda/netlink"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// A driver holds what one NIC driver does differently. Each has a file of its
// own, and embeds plainNIC for the rest.
type driver interface {
	// checkFIB says why the device does not take the kernel's routes by itself.
	checkFIB(routes.Family) error

	// place says what such a device has done with a route, by its flags.
	place(routes.Family, rtnl.Flags) placement

	// full reports whether routes were refused because the device has no room.
	full(rtnl.Failure) bool

	// checkFamily says why no path can forward the family through these ports.
	checkFamily(routes.Family) error

	// checkFlower says why the device cannot route by flower rules, as far as
	// is known without trying. If it may, condition says on what terms.
	checkFlower() (condition string, err error)

	// mode says how the device works, where that decides what it can do.
	mode() string

	// checkRules says why the kernel must be given no FIB rule.
	checkRules() error

	// settle waits until the device has every route change made so far.
	settle(context.Context) error

	// divertToCPU makes a device that would forward the programmed table hand
	// those frames to the CPU instead, until endDiversion.
	divertToCPU(context.Context) error
	endDiversion(context.Context) error

	// cpuReceived counts the frames from the ingress port that reached the CPU.
	cpuReceived() (int64, error)
}

func driverFor(r *Router) driver {
	plain := plainNIC{r}
	switch name := r.device.Driver; {
	case strings.HasPrefix(name, "mlxsw_spectrum"):
		return mlxsw{fibSwitch{plain}}
	case name == "mlx5_core", name == "mlx5e_rep":
		return mlx5{plain}
	case name == "prestera":
		return prestera{fibSwitch{plain}}
	case name == "ice":
		return ice{plain}
	case name == "rocker":
		return rocker{plain}
	case name == "netdevsim":
		return netdevsim{fibSwitch{plain}}
	}
	return plain
}

// plainNIC gives every frame to the CPU.
type plainNIC struct{ router *Router }

func (d plainNIC) checkFIB(routes.Family) error {
	return unsupported("the " + d.router.device.Driver + " driver is not known to offload the kernel's routes")
}

func (plainNIC) place(routes.Family, rtnl.Flags) placement { return trapped }
func (plainNIC) full(rtnl.Failure) bool                    { return false }
func (plainNIC) checkFamily(routes.Family) error           { return nil }
func (plainNIC) checkFlower() (string, error)              { return "", nil }
func (plainNIC) mode() string                              { return "" }
func (plainNIC) checkRules() error                         { return nil }
func (plainNIC) settle(context.Context) error              { return nil }
func (plainNIC) divertToCPU(context.Context) error         { return nil }
func (plainNIC) endDiversion(context.Context) error        { return nil }

func (d plainNIC) cpuReceived() (int64, error) {
	port, err := netlink.LinkByIndex(d.router.ingressPort)
	if err != nil {
		return 0, err
	}
	return int64(port.Attrs().Statistics.RxPackets), nil
}
