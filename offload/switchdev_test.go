package offload

import (
	"testing"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// No emulated device sets rt_offload, so the flags are as the drivers' source sets them.
func TestRouteIsOffloadedOnlyWithItsNextHop(t *testing.T) {
	device := fibSwitch{plainNIC{&Router{devlink: new(devlinkDevice)}}}
	for flags, want := range map[rtnl.Flags]placement{
		{}:                                pending,
		{HopOffload: true}:                pending, // the next hop is shared with an earlier route
		{Offload: true, HopOffload: true}: offloaded,
		{Offload: true}:                   trapped,
		{Offload: true, HopOffload: true, HopTrap: true}: trapped,
		{Trap: true, HopOffload: true}:                   trapped,
		{Failed: true, HopOffload: true}:                 failed,
	} {
		if got := (mlxsw{device}).place(routes.IPv6, flags); got != want {
			t.Errorf("%+v is placed %d, want %d", flags, got, want)
		}
	}
	if got := (prestera{device}).place(routes.IPv6, rtnl.Flags{}); got != trapped {
		t.Errorf("prestera's IPv6 is placed %d, and would be waited for", got)
	}
}
