package rtnl

import (
	"context"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"
)

// Flush removes every route and nexthop object of ours from the namespace, and
// returns how many routes there were. It is done when the kernel lists none.
func Flush(ctx context.Context) (removed int, err error) {
	for {
		ours, err := Scan(ctx, Filter{Protocol: Protocol}, func(keys *[]routeKey, e Entry) {
			if e.Table <= unix.RT_TABLE_MAIN {
				*keys = append(*keys, routeKey{e.Prefix, uint8(e.Table)})
			}
		})
		if err != nil {
			return removed, err
		}
		if len(ours) == 0 {
			return removed, deleteObjects()
		}
		n, err := deleteRoutes(ctx, ours)
		if removed += n; err != nil {
			return removed, err
		}
	}
}

type routeKey struct {
	prefix netip.Prefix
	table  uint8
}

// deleteRoutes returns how many it deleted, which is at least one or an error.
func deleteRoutes(ctx context.Context, keys []routeKey) (int, error) {
	c, err := Dial()
	if err != nil {
		return 0, err
	}
	defer c.Close()
	outcome, err := c.Delete(ctx, func(yield func(Route) bool) {
		for _, k := range keys {
			if !yield(Route{Prefix: k.prefix, Table: k.table}) {
				return
			}
		}
	})
	if err != nil {
		return 0, err
	}
	deleted := outcome.Requested - outcome.Failed
	for _, f := range outcome.Failures {
		if f.Errno != unix.ESRCH { // gone meanwhile, which is what we wanted
			return deleted, fmt.Errorf("deleting routes: %s", f)
		}
	}
	if deleted == 0 {
		return 0, fmt.Errorf("%d routes of protocol %d, such as %v, could not be deleted; another program may be using that protocol",
			len(keys), Protocol, keys[0].prefix)
	}
	return deleted, nil
}
