package offload

import "github.com/fwdbench/fwdbench/offload/routes"

// ice drives Intel's E810, which cannot route in hardware. This follows Linux
// 6.12's drivers/net/ethernet/intel/ice, and has never run on one.
type ice struct{ plainNIC }

func (ice) checkFIB(routes.Family) error {
	return unsupported("an E810 does not route in hardware")
}

// Its actions are drop, redirect, mirror and the choice of a queue (ice_tc_lib.c).
func (ice) checkFlower() (string, error) {
	return "", unsupported("an E810's flower rules cannot rewrite headers, so it does not route in hardware")
}
