package routeload

import (
	"context"
	"math/bits"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// familyLoader loads the routes of one family over a socket of its own.
type familyLoader struct {
	conn   *rtnl.Conn
	table  *routes.Table
	family routes.Family
	vias   []rtnl.Via

	outcome   rtnl.Outcome
	confirmed int
}

func (l *familyLoader) install(ctx context.Context) (err error) {
	l.outcome, err = l.conn.Add(ctx, l.routes)
	return err
}

func (l *familyLoader) confirm(ctx context.Context) (err error) {
	ours := rtnl.Filter{Family: unix.AF_INET, Protocol: rtnl.Protocol}
	if l.family == routes.IPv6 {
		ours.Family = unix.AF_INET6
	}
	l.confirmed, err = rtnl.Scan(ctx, l.conn, ours, func(n *int, e rtnl.Entry) {
		if e.Table == unix.RT_TABLE_MAIN && l.table.Has(e.Prefix) {
			*n++
		}
	})
	return err
}

// routes yields the table in passes, each over every 16th route and between
// those of the earlier ones. Filled from one end, the kernel's IPv4 trie resizes
// over and over; filled at random, it misses the cache at every step. IPv6's
// tree never resizes, and takes one pass.
func (l *familyLoader) routes(yield func(rtnl.Route) bool) {
	passBits := 4
	if l.family == routes.IPv6 {
		passBits = 0
	}
	for pass := range uint8(1) << passBits {
		first := int(bits.Reverse8(pass) >> (8 - passBits))
		for i := first; i < l.table.Len(l.family); i += 1 << passBits {
			prefix := l.table.At(l.family, i)
			if !yield(rtnl.Route{Prefix: prefix, Via: l.vias[routes.NextHop(prefix, len(l.vias))]}) {
				return
			}
		}
	}
}
