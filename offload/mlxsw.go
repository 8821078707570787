package offload

import (
	"context"
	"errors"
)

// mlxsw drives NVIDIA's Spectrum switches. This follows Linux 6.12's
// drivers/net/ethernet/mellanox/mlxsw, and has never run on one.
type mlxsw struct{ fibSwitch }

// The router's FIB notifier vetoes any rule but a VRF's (spectrum_router.c).
func (mlxsw) checkRules() error { return unsupported("the mlxsw driver refuses FIB rules") }

// Its pedit knows only DSCP, ECN, IP addresses and L4 ports (spectrum_acl.c).
func (mlxsw) checkFlower() (string, error) {
	return "", unsupported("Spectrum's flower rules can rewrite neither MAC addresses nor the TTL; use switchdev")
}

// divertToCPU also lifts the policer of trapped frames, which would pass 1,024 a
// second (spectrum_trap.c).
func (d mlxsw) divertToCPU(context.Context) error {
	r := d.router
	if r.devlink != nil {
		if err := r.editor.LiftPolicer(r.devlink.handle, "acl_trap"); err != nil {
			return err
		}
	}
	return r.trap(r.trapFilter())
}

func (d mlxsw) endDiversion(context.Context) error { return d.router.endTrap() }

// cpuReceived cannot use rx_packets, which counts every frame on the wire (spectrum.c).
func (d mlxsw) cpuReceived() (int64, error) {
	stats, err := d.router.conn.OffloadStats(d.router.ingressPort)
	if err == nil && !stats.HasCPUHit {
		err = errors.New("the driver does not count the frames that reach the CPU")
	}
	return int64(stats.CPUHit), err
}
