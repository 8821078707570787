package offload

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// rocker is QEMU's emulated switch. Its rx_packets counts only what reached the
// CPU. A blackhole route or any FIB rule crashes its kernel, so we add neither.
type rocker struct{ plainNIC }

// No rule leads the kernel to these tables, but rocker mirrors every table into
// its one, where the latest route for a prefix wins.
const (
	rockerDiversionTable = 100
	rockerFenceTable     = 101
)

var rockerFence = netip.MustParsePrefix("198.19.255.255/32")

func (rocker) offloadsFIB() bool { return true }

func (rocker) checkFamily(family routes.Family) error {
	if family == routes.IPv6 {
		return unsupported("the rocker switch drops IPv6")
	}
	return nil
}

func (rocker) checkRules() error {
	return unsupported("any FIB rule crashes a kernel that drives the rocker switch")
}

// settle sends one more route through rocker's ordered work queue and waits for
// its flag. The table's own flags cannot tell: routes with one gateway share theirs.
func (d rocker) settle(ctx context.Context) error {
	r := d.router
	fence := slices.Values([]rtnl.Route{d.toCPU(rockerFence, rockerFenceTable)})
	if outcome, err := r.editor.AddRoutes(ctx, r.conn, fence); err != nil || outcome.Failed > 0 {
		return errors.Join(err, fmt.Errorf("adding a route to wait for: %v", outcome.Failures))
	}

	// The switch takes some hundreds of routes a second.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	for {
		found, err := netlink.RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{Table: rockerFenceTable}, netlink.RT_FILTER_TABLE)
		if err != nil {
			return err
		}
		if len(found) == 1 && found[0].Flags&unix.RTNH_F_OFFLOAD != 0 {
			_, err := r.conn.Delete(ctx, fence)
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for the switch to take its routes: %w", ctx.Err())
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// divertToCPU overwrites the switch's entries and leaves the kernel's as they are.
func (d rocker) divertToCPU(ctx context.Context) error {
	fib := &d.router.fib
	if fib.table == nil {
		return nil
	}
	return fib.add(ctx, func(yield func(rtnl.Route) bool) {
		for prefix := range fib.table.All(routes.IPv4) {
			if !yield(d.toCPU(prefix, rockerDiversionTable)) {
				return
			}
		}
	})
}

// endDiversion loads the table anew, as deleting a diversion deletes the
// switch's only entry for the prefix.
func (d rocker) endDiversion(ctx context.Context) error {
	fib := &d.router.fib
	table := fib.table
	if err := fib.Remove(ctx); err != nil || table == nil {
		return err
	}
	_, err := fib.Program(ctx, table)
	return err
}

// toCPU returns a route without a gateway, which rocker leaves to the CPU.
func (d rocker) toCPU(prefix netip.Prefix, table uint8) rtnl.Route {
	return rtnl.Route{Prefix: prefix, Table: table, Via: rtnl.Via{Hops: []rtnl.NextHop{{Ifindex: d.router.egress}}}}
}
