package external

import (
	"context"
	"net/netip"
)

// A Counter sends at least one frame to each address, and counts what comes back.
type Counter interface {
	Count(ctx context.Context, addrs []netip.Addr, ttl int) (sent, back uint64, err error)
}

// CheckByCounts is Check for a tester that cannot capture, and so sees no MAC.
// That the router heeds the TTL shows in its dropping frames that have run out.
func (r *Router) CheckByCounts(ctx context.Context, tester Counter) (addresses int, err error) {
	if _, back, err := tester.Count(ctx, r.few, TTL); err != nil {
		return 0, err
	} else if back == 0 {
		return 0, r.silent()
	}
	if _, back, err := tester.Count(ctx, r.few, 1); err != nil {
		return 0, err
	} else if back > 0 {
		return 0, notARouter("frames sent with a TTL of 1 came back")
	}
	if len(r.uncovered) > 0 {
		if sent, back, err := tester.Count(ctx, r.uncovered, TTL); err != nil {
			return 0, err
		} else if back > 0 {
			return 0, otherTable("it forwarded %d of %d frames to addresses that no route covers; %s", back, sent, removeOtherRoutes)
		}
	}
	if err := r.countEach(ctx, tester); err != nil {
		return 0, err
	}
	return r.addresses(false), nil
}

// countEach takes a loss for missing routes if it is the same every time.
func (r *Router) countEach(ctx context.Context, tester Counter) error {
	const tries = 3
	var sent, lost uint64
	for try := range tries {
		var back uint64
		var err error
		if sent, back, err = tester.Count(ctx, r.covered, TTL); err != nil {
			return err
		}
		switch {
		case sent < uint64(len(r.covered)): // some went untried
			return ErrRandomLoss
		case back == sent:
			return nil
		case try > 0 && sent-back != lost:
			return ErrRandomLoss
		}
		lost = sent - back
	}
	return otherTable("in each of %d tries it lost %d of %d frames to addresses that the table covers", tries, lost, sent)
}
