package routeload

import (
	"context"
	"errors"
	"iter"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// A familyLoad is the loading of one family's routes, which can be read back while it goes on.
type familyLoad struct {
	Plan
	family routes.Family
	vias   []rtnl.Via
	// loadedUpTo gets addresses below which all routes are in, and is closed at the end.
	loadedUpTo chan netip.Addr

	rtnl.Outcome
	confirmed int
}

func (l *familyLoad) add(ctx context.Context) error {
	defer close(l.loadedUpTo)
	conn, err := rtnl.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	l.Outcome, err = conn.Add(ctx, func(yield func(rtnl.Route) bool) {
		for prefix := range l.order() {
			if !yield(rtnl.Route{Prefix: prefix, Via: l.vias[routes.NextHop(prefix, len(l.vias))]}) {
				return
			}
		}
	})
	return err
}

// confirm counts the table's routes that the kernel holds as ours.
func (l *familyLoad) confirm(ctx context.Context) (err error) {
	if l.vias != nil {
		l.confirmed, err = rtnl.Scan(ctx, l.ours(), l.count)
	}
	return err
}

// confirmWhileLoading is confirm in a single dump that stays behind the loading.
// It may count too few, and never counts a route twice: IPv4 comes in address order.
func (l *familyLoad) confirmWhileLoading(ctx context.Context) error {
	if l.vias == nil {
		return nil
	}
	limit, loading := <-l.loadedUpTo
	var addr netip.Addr
	var lengths uint64 // a bit for each prefix length that was seen at addr
	err := rtnl.Dump(ctx, l.ours(), func(e rtnl.Entry) {
		for loading && !e.Prefix.Addr().Less(limit) {
			limit, loading = <-l.loadedUpTo
		}
		if e.Prefix.Addr() != addr {
			addr, lengths = e.Prefix.Addr(), 0
		}
		if bit := uint64(1) << e.Prefix.Bits(); lengths&bit == 0 {
			lengths |= bit
			l.count(&l.confirmed, e)
		}
	})
	if errors.Is(err, rtnl.ErrInterrupted) {
		return nil
	}
	return err
}

func (l *familyLoad) ours() rtnl.Filter {
	return rtnl.Filter{Family: rtnl.Family(l.Gateways[l.family][0]), Protocol: rtnl.Protocol}
}

func (l *familyLoad) count(n *int, e rtnl.Entry) {
	isNext := *n < l.Table.Len(l.family) && l.Table.At(l.family, *n) == e.Prefix // which saves most searches
	if e.Table == unix.RT_TABLE_MAIN && (isNext || l.Table.Has(e.Prefix)) {
		*n++
	}
}

// chunk is more routes than a batch and two parts of a dump hold together.
const chunk = 4096

// order yields IPv4 in 16 passes, each over every 16th route and between those of the
// earlier ones: filled from one end, the kernel's trie resizes over and over. Four passes
// size it. The others take a chunk at a time, and report an address a chunk behind them.
//
// IPv6's tree never resizes, and its dump starts over at every change. It takes one pass.
func (l *familyLoad) order() iter.Seq[netip.Prefix] {
	f := l.family
	if f == routes.IPv6 {
		return l.Table.All(f)
	}
	firsts, n := []int{0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15}, l.Table.Len(f)
	return func(yield func(netip.Prefix) bool) {
		pass := func(passes []int, from, to int) bool {
			for _, first := range passes {
				for i := from + first; i < to; i += len(firsts) {
					if !yield(l.Table.At(f, i)) {
						return false
					}
				}
			}
			return true
		}
		more := pass(firsts[:4], 0, n)
		for from := 0; more && from < n; from += chunk {
			if more = pass(firsts[4:], from, min(from+chunk, n)); from > 0 {
				l.loadedUpTo <- l.Table.At(f, from).Addr()
			}
		}
	}
}
