package harness

import (
	"context"
	"errors"
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/external"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// checkExternal sends a few frames through a router that someone else has set
// up, once for each family, before anything is measured on it.
func (v *visit) checkExternal(ctx context.Context, c *cell) error {
	if check, done := c.station.checked[c.edgeKey()]; done {
		return check.err
	}
	v.step(fmt.Sprintf("checking that %s routes IPv%d by %s", v.boot.device.label, c.Family, c.Table))
	var check tableCheck
	check.addresses, check.finding, check.err = external.Router{
		Source: v.bed.Source(), Stream: c.frames(nil), Plan: trafficgen.Plan{ProbeRate: float64(v.profile.ProbeRate), Drain: strayWait},
		Table: c.table.routes, Matcher: c.table.matcher(), Family: routes.Family(c.Family), Seed: uint64(v.profile.Seed),
	}.Check(ctx)
	if errors.Is(check.err, external.ErrRandomLoss) {
		check = tableCheck{finding: lostAtRandom}
	}
	c.station.checked[c.edgeKey()] = check
	return check.err
}
