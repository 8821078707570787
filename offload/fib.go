package offload

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// shuffleSeed is fixed, so that a table always gives the same trie.
const shuffleSeed = 1

// fib is the kernel's routing table. The paths that forward by it embed it, and
// so share one copy of the routes.
type fib struct {
	router    *Router
	table     *routes.Table // nil while empty
	installed Installed
}

func (f *fib) Program(ctx context.Context, table *routes.Table) (Installed, error) {
	if f.table != nil {
		if f.table.Checksum() != table.Checksum() {
			return Installed{}, errors.New("the router holds another table")
		}
		return f.installed, nil
	}
	start := time.Now()
	if err := f.add(ctx, f.gatewayRoutes(table)); err != nil {
		return Installed{}, err
	}
	took := time.Since(start)

	installed, err := f.readBack(ctx, table)
	if err != nil {
		return Installed{}, err
	}
	installed.Took = took
	if err := f.router.shadow(ctx, table); err != nil {
		return Installed{}, err
	}
	f.table, f.installed = table, installed
	return installed, nil
}

func (f *fib) Remove(ctx context.Context) error {
	f.table = nil
	if _, err := f.router.conn.Flush(ctx); err != nil {
		return err
	}
	return f.router.driver.settle(ctx)
}

func (f *fib) Counters() (Counters, error) { return f.router.counters() }

func (f *fib) checkFamily(family routes.Family) error {
	if family == routes.IPv6 && !f.router.hasIPv6 {
		return unsupported("the router's kernel runs without IPv6")
	}
	return f.router.driver.checkFamily(family)
}

// add installs routes and waits until the device has dealt with them.
func (f *fib) add(ctx context.Context, all iter.Seq[rtnl.Route]) error {
	outcome, err := f.router.editor.AddRoutes(ctx, f.router.conn, all)
	if err != nil {
		return err
	}
	if outcome.Failed > 0 {
		return fmt.Errorf("the kernel refused %d of %d routes: %v", outcome.Failed, outcome.Requested, outcome.Failures)
	}
	return f.router.driver.settle(ctx)
}

// gatewayRoutes yields the table shuffled: in sorted order the IPv4 trie is
// resized so often that loading takes half as long again.
func (f *fib) gatewayRoutes(table *routes.Table) iter.Seq[rtnl.Route] {
	return func(yield func(rtnl.Route) bool) {
		for _, family := range f.router.families() {
			var via [nextHops]rtnl.Via
			for hop := range via {
				via[hop].Hops = []rtnl.NextHop{{Ifindex: f.router.egress, Gateway: hopAddress(family, hop)}}
			}
			for prefix := range table.Shuffled(family, shuffleSeed) {
				if !yield(rtnl.Route{Prefix: prefix, Via: via[routes.NextHop(prefix, nextHops)]}) {
					return
				}
			}
		}
	}
}

// readBack counts what the kernel holds, rather than what it did not refuse.
func (f *fib) readBack(ctx context.Context, table *routes.Table) (Installed, error) {
	type tally struct{ ipv4, ipv6, flagged int }
	n, err := rtnl.Scan(ctx, f.router.conn, rtnl.Filter{Protocol: rtnl.Protocol}, func(n *tally, e rtnl.Entry) {
		if e.Prefix.Addr().Is4() {
			n.ipv4++
		} else {
			n.ipv6++
		}
		if e.Offloaded() {
			n.flagged++
		}
	})
	if err != nil {
		return Installed{}, err
	}
	held := map[routes.Family]int{routes.IPv4: n.ipv4, routes.IPv6: n.ipv6}
	for _, family := range f.router.families() {
		if held[family] != table.Len(family) {
			return Installed{}, fmt.Errorf("the kernel holds %d IPv%d routes of the %d that it accepted", held[family], family, table.Len(family))
		}
	}
	return Installed{Routes: held, Flagged: n.flagged, Order: "shuffled"}, nil
}
