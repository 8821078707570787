package harness

import (
	"context"
	"fmt"

	"github.com/fwdbench/fwdbench/offload/routes"
)

// programPath puts the cell's table on its path. Where the device is too small
// for it, the cell goes on with a sample that fits.
func (v *visit) programPath(ctx context.Context, c *cell) error {
	key := [2]string{v.boot.device.label, c.routerPath()}
	for {
		if sample := c.table.fitting[key]; sample != nil {
			if err := v.moveTo(c, sample); err != nil {
				return err
			}
			continue
		}
		if err := c.station.program(ctx, c); err != nil {
			return err
		}
		installed := c.station.programmed[c.routerPath()]
		if installed.Overflow == "" {
			return nil
		}
		// Room depends on the routes' lengths too, so a sample may overflow in turn.
		// Each is smaller than the last, which ends this.
		room := int(shareThatFits(c.table.routes, installed.Routes) * 0.9 * float64(size(c.table.routes)))
		if room == 0 {
			return unsupported("the device takes next to none of the table: " + installed.Overflow)
		}
		sample := tableOf(c.Table, c.table.routes.Sample(room, uint64(v.profile.Seed)))
		sample.overflow = installed.Overflow
		c.table.fitting[key] = sample
	}
}

// shareThatFits goes by the family that fared worst. One that got no room at all
// came second, and shares its room with the first.
func shareThatFits(t *routes.Table, held map[routes.Family]int) float64 {
	share := float64(held[routes.IPv4]+held[routes.IPv6]) / float64(size(t))
	for family, n := range held {
		if n > 0 {
			share = min(share, float64(n)/float64(t.Len(family)))
		}
	}
	return min(share, 1)
}

func (v *visit) moveTo(c *cell, sample *table) (err error) {
	family := routes.Family(c.Family)
	if sample.routes.Len(family) == 0 {
		return unsupported(fmt.Sprintf("the sample of the table that fits the device has no %s route", family))
	}
	c.table = sample
	c.traffic, err = newTraffic(sample, family, routes.Pattern(c.Destinations), c.WorkingSetLimit, uint64(v.profile.Seed))
	return err
}
