package rtnl

import (
	"context"
	"iter"

	"golang.org/x/sys/unix"
)

// Prepend is Add, but puts each route before those that its prefix has.
func (c *Conn) Prepend(ctx context.Context, routes iter.Seq[Route]) (Outcome, error) {
	first := func(yield func(Route) bool) {
		for r := range routes {
			if r.Prefix.Addr().Is6() { // of equal metrics, IPv6 keeps the older first
				r.Metric = 1
			}
			if !yield(r) {
				return
			}
		}
	}
	return c.apply(ctx, first, unix.RTM_NEWROUTE, unix.NLM_F_CREATE, unix.RT_SCOPE_UNIVERSE)
}
