package driver

import (
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/devlink"
	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// No emulated device sets rt_offload, so the flags are as the drivers' source sets them.
func TestRouteIsOffloadedOnlyWithItsNextHop(t *testing.T) {
	port := func(driver string) *Port { return &Port{Family: FamilyOf(driver), Devlink: new(devlink.Device)} }
	for flags, want := range map[rtnl.Flags]RouteState{
		{}:                                Pending,
		{HopOffload: true}:                Pending, // the next hop is shared with an earlier route
		{Offload: true, HopOffload: true}: Offloaded,
		{Offload: true}:                   Trapped,
		{Offload: true, HopOffload: true, HopTrap: true}: Trapped,
		{Trap: true, HopOffload: true}:                   Trapped,
		{Failed: true, HopOffload: true}:                 Failed,
	} {
		if got := port("mlxsw_spectrum2").StateOf(routes.IPv6, flags); got != want {
			t.Errorf("%+v is placed %d, want %d", flags, got, want)
		}
	}
	if got := port("prestera").StateOf(routes.IPv6, rtnl.Flags{}); got != Trapped {
		t.Errorf("prestera's IPv6 is placed %d, and would be waited for", got)
	}
}

// No machine here has an mlx5, so this checks only the reasoning.
func TestBlueFieldModeFollowsWhoManagesTheEswitch(t *testing.T) {
	for _, tt := range []struct {
		function     mlx5Function
		mode, flower string
	}{
		{mlx5Function{eswitch: "legacy"}, "", "eswitch: switchdev"},
		{mlx5Function{denied: true}, "", "does not manage"},
		{mlx5Function{blueField: true, eswitch: "legacy"}, "BlueField in NIC mode", "eswitch: switchdev"},
		{mlx5Function{blueField: true, denied: true}, "BlueField in DPU mode, from its host", "the Arm cores own the eswitch"},
		{mlx5Function{blueField: true, onArm: true, eswitch: "switchdev"}, "BlueField in DPU mode, from its Arm cores", "two VLANs"},
		{mlx5Function{blueField: true}, "BlueField; only root can tell its mode", "two VLANs"},
	} {
		terms, err := tt.function.flowerTerms()
		if err != nil {
			terms = err.Error()
		}
		if mode := tt.function.mode(); mode != tt.mode || !strings.Contains(terms, tt.flower) || (err != nil) != tt.function.denied {
			t.Errorf("%+v is %q, with flower %q", tt.function, mode, terms)
		}
	}
}

func TestTheFirstFamilyToClaimADriverHasIt(t *testing.T) {
	if f := FamilyOf("mlx5e_rep"); !f.PinsPorts || !f.MovesByReload || FamilyOf("mlx5_core").PinsPorts || FamilyOf("e1000e").Drivers != nil {
		t.Errorf("a representor's family is %+v", f)
	}
	defer func(all []Family) { families = all }(families)
	families = append([]Family{{Drivers: []string{"ve*"}, Notes: []string{"Mine."}}}, families...)
	if f := FamilyOf("veth"); len(f.Notes) != 1 {
		t.Errorf("veth's family is %+v", f)
	}
}
