package offload

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/rtnl"
)

// No rule leads the kernel to this table, but drivers hear of its routes too.
const fenceTable = 101

var fencePrefix = netip.MustParsePrefix("198.19.255.255/32")

// fencePatience suits a full view on a switch that takes some thousands of routes a second.
const fencePatience = 30 * time.Minute

// fence sends one more route through the driver's ordered work queue, and waits
// for its flag: by then the driver has dealt with all before it, deletions too.
// A device that refuses it for want of room is not waited for.
func (r *Router) fence(ctx context.Context) error {
	fence := slices.Values([]rtnl.Route{r.onLink(fencePrefix, fenceTable)})
	outcome, err := r.editor.AddRoutes(ctx, r.conn, fence)
	switch {
	case err != nil:
		return err
	case outcome.Failed > 0 && r.driver.full(outcome.Failures[0]):
		return nil
	case outcome.Failed > 0:
		return fmt.Errorf("adding a route to wait for: %v", outcome.Failures[0])
	}

	err = poll(ctx, fencePatience, func() (bool, error) {
		return rtnl.Scan(ctx, r.conn, rtnl.Filter{Family: unix.AF_INET, Table: fenceTable}, func(flagged *bool, e rtnl.Entry) {
			*flagged = e.Flags() != rtnl.Flags{}
		})
	})
	if err != nil {
		return fmt.Errorf("waiting for the device to take its routes: %w", err)
	}
	if outcome, err = r.conn.Delete(ctx, fence); err == nil && outcome.Failed > 0 {
		return fmt.Errorf("deleting the route that was waited for: %v", outcome.Failures[0])
	}
	return err
}

// onLink returns a route to the egress port that has no gateway.
func (r *Router) onLink(prefix netip.Prefix, table uint8) rtnl.Route {
	return rtnl.Route{Prefix: prefix, Table: table, Via: rtnl.Via{Hops: []rtnl.NextHop{{Ifindex: r.egress}}}}
}

// poll asks less often as time goes by, and overshoots by a hundredth at most.
func poll(ctx context.Context, patience time.Duration, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for start := time.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := pause(ctx, time.Since(start)/100); err != nil {
			return err
		}
	}
}

// pause lasts a millisecond at least.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(max(d, time.Millisecond)):
		return nil
	}
}
