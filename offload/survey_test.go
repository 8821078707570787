package offload

import (
	"strings"
	"testing"
)

// portsAreSurveyed runs in TestOnEmulatedDevices.
func portsAreSurveyed(t *testing.T) {
	xdp := "yes generic only"
	if !onNewestKernel(t) {
		xdp = "yes native or generic"
	}
	for port, want := range map[string][]string{
		"eth0": {"yes", xdp, xdp, "yes", "no netdevsim offloads no flower rules", "yes"},
		"sw0":  {"yes IPv4 only", xdp, xdp, "yes IPv4 only: the rocker switch drops IPv6", "no the rocker driver has no hw-tc-offload", "yes"},
	} {
		c, err := Survey(port)
		check(t, err)
		for i, v := range c.Paths {
			if !strings.HasPrefix(v.Can+" "+v.Reason, want[i]) {
				t.Errorf("%s: %+v, want %s", port, v, want[i])
			}
		}
		if len(c.Paths) != len(kinds)-1 || (c.Devlink != nil) != (port == "eth0") {
			t.Errorf("%s: %+v", port, c)
		}
		if d := c.Devlink; d != nil && (d.Device != sim || d.Eswitch != "legacy" || d.Running["fw.mgmt"] == "") {
			t.Errorf("%s: %+v", port, d)
		}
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
		terms, err := tt.function.checkFlower()
		if err != nil {
			terms = err.Error()
		}
		if mode := tt.function.mode(); mode != tt.mode || !strings.Contains(terms, tt.flower) || (err != nil) != tt.function.denied {
			t.Errorf("%+v is %q, with flower %q", tt.function, mode, terms)
		}
	}
}
