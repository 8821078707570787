package offload

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// A placement is what a device has done with one of the kernel's routes.
type placement int

const (
	pending placement = iota
	offloaded
	trapped // held, but its frames go to the CPU
	failed
	placements
)

// A census counts the routes that the kernel holds, rather than those that it
// did not refuse.
type census struct {
	ipv4, ipv6 [placements]int
	flagged    int
	at         time.Time // when it began
}

func (c *census) of(family routes.Family) *[placements]int {
	if family == routes.IPv4 {
		return &c.ipv4
	}
	return &c.ipv6
}

func (c *census) count(p placement) int { return c.ipv4[p] + c.ipv6[p] }

// censusPatience is how long a device may go without dealing with any route.
const censusPatience = time.Minute

// awaitCensus waits until the device has dealt with every route.
func (f *fib) awaitCensus(ctx context.Context) (census, error) {
	if err := f.router.driver.settle(ctx); err != nil {
		return census{}, err
	}
	// The first will do, unless the device was too full for the driver to settle.
	var progress census
	for {
		c, err := f.takeCensus(ctx)
		switch waiting := c.count(pending); {
		case err != nil || waiting == 0:
			return c, err
		case waiting != progress.count(pending):
			progress = c
		case c.at.Sub(progress.at) > censusPatience:
			return c, fmt.Errorf("the device has neither taken nor refused %d routes, and did nothing for %v", waiting, censusPatience)
		}
		if err := pause(ctx, time.Since(c.at)); err != nil {
			return c, err
		}
	}
}

func (f *fib) takeCensus(ctx context.Context) (census, error) {
	at := time.Now()
	c, err := rtnl.Scan(ctx, f.router.conn, rtnl.Filter{Protocol: rtnl.Protocol}, func(c *census, e rtnl.Entry) {
		family := routes.FamilyOf(e.Prefix.Addr())
		c.of(family)[f.router.driver.place(family, e.Flags())]++
		if e.Offloaded() {
			c.flagged++
		}
	})
	c.at = at
	return c, err
}

// inKernel describes the table for the paths that forward by the kernel's copy.
func (c *census) inKernel(table *routes.Table, families []routes.Family, outcome rtnl.Outcome) (Installed, error) {
	in := Installed{Routes: map[routes.Family]int{}, Flagged: c.flagged, Order: "shuffled"}
	total := 0
	for _, family := range families {
		n := c.of(family)
		in.Routes[family] = n[offloaded] + n[trapped] + n[failed]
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
func (c *census) inDevice(kernel Installed) Installed {
	in := kernel
	in.Routes = map[routes.Family]int{}
	for family := range kernel.Routes {
		n := c.of(family)
		in.Routes[family] = n[offloaded]
		in.Trapped = tally(in.Trapped, family, n[trapped])
		in.Failed = tally(in.Failed, family, n[failed])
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
