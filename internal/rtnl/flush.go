package rtnl

import (
	"context"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"
)

// Flush removes every route and nexthop object of ours from the namespace, and
// returns how many routes there were.
func (c *Conn) Flush(ctx context.Context) (int, error) {
	type key struct {
		prefix netip.Prefix
		table  uint8
	}
	ours, err := Scan(ctx, c, Filter{Protocol: Protocol}, func(keys *[]key, e Entry) {
		if e.Table <= unix.RT_TABLE_MAIN {
			*keys = append(*keys, key{e.Prefix, uint8(e.Table)})
		}
	})
	if err != nil {
		return 0, err
	}
	outcome, err := c.Delete(ctx, func(yield func(Route) bool) {
		for _, k := range ours {
			if !yield(Route{Prefix: k.prefix, Table: k.table}) {
				return
			}
		}
	})
	if err != nil {
		return 0, err
	}
	for _, f := range outcome.Failures {
		if f.Errno != unix.ESRCH { // gone meanwhile, which is what we wanted
			return 0, fmt.Errorf("deleting routes: %s", f)
		}
	}
	return len(ours), c.deleteObjects()
}
