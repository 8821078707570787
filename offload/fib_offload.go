package offload

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/internal/driver"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// No rule leads the kernel to the marker's table, but drivers hear of its routes too.
const markerTable = 101

var markerPrefix = netip.MustParsePrefix("198.19.255.255/32")

const (
	// offloadTimeout suits a full view on a switch that takes some thousands of routes a second.
	offloadTimeout = 30 * time.Minute

	// stallTimeout is how long a device may go without dealing with any route.
	stallTimeout = time.Minute
)

// waitOffloaded waits until a switch has every route change made so far. It sends
// a marker route through the driver's ordered work queue, and waits for its flag.
// A device that refuses the marker for want of room is not waited for.
func (f *fib) waitOffloaded(ctx context.Context) error {
	r := f.router
	if !r.port.IsSwitch() {
		return nil
	}
	marker := slices.Values([]rtnl.Route{f.onLink(markerPrefix, markerTable)})
	outcome, err := r.editor.AddRoutes(ctx, r.conn, marker)
	switch {
	case err != nil:
		return err
	case outcome.Failed > 0 && r.port.Full(outcome.Failures[0]):
		return nil
	case outcome.Failed > 0:
		return fmt.Errorf("adding a route to wait for: %v", outcome.Failures[0])
	}

	err = poll(ctx, offloadTimeout, func() (bool, error) {
		return rtnl.Scan(ctx, rtnl.Filter{Family: unix.AF_INET, Table: markerTable}, func(flagged *bool, e rtnl.Entry) {
			*flagged = e.Flags() != rtnl.Flags{}
		})
	})
	if err != nil {
		return fmt.Errorf("waiting for the device to take its routes: %w", err)
	}
	if outcome, err = r.conn.Delete(ctx, marker); err == nil && outcome.Failed > 0 {
		return fmt.Errorf("deleting the route that was waited for: %v", outcome.Failures[0])
	}
	return err
}

// routeCounts count the routes that the kernel holds, rather than those that it
// did not refuse.
type routeCounts struct {
	ipv4, ipv6 [driver.RouteStates]int
	flagged    int
	at         time.Time // when the count began
}

func (c *routeCounts) of(family routes.Family) *[driver.RouteStates]int {
	if family == routes.IPv4 {
		return &c.ipv4
	}
	return &c.ipv6
}

func (c *routeCounts) pending() int { return c.ipv4[driver.Pending] + c.ipv6[driver.Pending] }

// settledCounts counts the routes once the device has dealt with every one.
func (f *fib) settledCounts(ctx context.Context) (routeCounts, error) {
	if err := f.waitOffloaded(ctx); err != nil {
		return routeCounts{}, err
	}
	// The first count will do, unless the device was too full for the marker.
	var progress routeCounts
	for {
		at := time.Now()
		c, err := rtnl.Scan(ctx, rtnl.Filter{Protocol: rtnl.Protocol}, f.count)
		switch c.at = at; {
		case err != nil || c.pending() == 0:
			return c, err
		case c.pending() != progress.pending():
			progress = c
		case at.Sub(progress.at) > stallTimeout:
			return c, fmt.Errorf("the device has neither taken nor refused %d routes, and did nothing for %v", c.pending(), stallTimeout)
		}
		if err := pause(ctx, time.Since(at)); err != nil {
			return c, err
		}
	}
}

func (f *fib) count(c *routeCounts, e rtnl.Entry) {
	family := routes.FamilyOf(e.Prefix.Addr())
	c.of(family)[f.router.port.StateOf(family, e.Flags())]++
	if e.Offloaded() {
		c.flagged++
	}
}

// inKernel describes the table for the paths that forward by the kernel's copy.
func (c *routeCounts) inKernel(table *routes.Table, families []routes.Family, outcome rtnl.Outcome) (Installed, error) {
	in := Installed{Routes: map[routes.Family]int{}, Flagged: c.flagged, Order: "shuffled"}
	total := 0
	for _, family := range families {
		n := c.of(family)
		in.Routes[family] = n[driver.Offloaded] + n[driver.Trapped] + n[driver.Failed]
		in.Refused = tally(in.Refused, family, table.Len(family)-in.Routes[family])
		total += in.Routes[family]
	}
	if accepted := outcome.Requested - outcome.Failed; total != accepted {
		return Installed{}, fmt.Errorf("the kernel holds %d routes of the %d that it accepted", total, accepted)
	}
	var reasons []string
	for _, why := range outcome.Failures {
		reasons = append(reasons, why.Reason)
	}
	in.Overflow = strings.Join(reasons, "; ")
	return in, nil
}

// inDevice describes the same table for the path that forwards by the device's copy.
func (c *routeCounts) inDevice(kernel Installed) Installed {
	in := kernel
	in.Routes = map[routes.Family]int{}
	for family := range kernel.Routes {
		n := c.of(family)
		in.Routes[family] = n[driver.Offloaded]
		in.Trapped = tally(in.Trapped, family, n[driver.Trapped])
		in.Failed = tally(in.Failed, family, n[driver.Failed])
	}
	if in.Overflow == "" && in.Failed != nil {
		in.Overflow = "the driver flagged routes as rt_offload_failed"
	}
	return in
}

// tally leaves out what is zero.
func tally[K comparable, N int | int64 | uint64](counts map[K]N, key K, n N) map[K]N {
	if n == 0 {
		return counts
	}
	if counts == nil {
		counts = map[K]N{}
	}
	counts[key] = n
	return counts
}
