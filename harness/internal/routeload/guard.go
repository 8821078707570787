package routeload

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/gaissmai/bart"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/rtnl"
)

// CaptureError says that a table would divert traffic from other interfaces,
// which may include the session that is loading it.
type CaptureError struct {
	count         int
	ours, theirs  netip.Prefix // the first case
	fromInterface string
}

func (e *CaptureError) Error() string {
	return fmt.Sprintf("%d of the routes would capture traffic of other interfaces: %v takes it from the route to %v on %s",
		e.count, e.ours, e.theirs, e.fromInterface)
}

// Check returns a *CaptureError if a route of the plan equals, or lies directly
// inside, an existing route through another interface. It changes nothing.
//
// It errs on the safe side: routes in tables other than main count, whatever
// the rules say, and so do multipath routes that are not ours.
func (p Plan) Check(ctx context.Context) error {
	existing, err := rtnl.Scan(ctx, rtnl.Filter{}, p.record)
	if err != nil {
		return err
	}

	var capture CaptureError
	for _, f := range families {
		for ours := range p.Table.All(f) {
			theirs, ifindex, covered := existing.LookupPrefixLPM(ours)
			if !covered || ifindex == p.Port.Index {
				continue
			}
			if capture.count++; capture.count == 1 {
				capture.ours, capture.theirs, capture.fromInterface = ours, theirs, interfaceName(ifindex)
			}
		}
	}
	if capture.count > 0 {
		return &capture
	}
	return nil
}

// record notes the interface of a route. Where a prefix has several routes,
// another interface wins over the plan's port.
func (p Plan) record(ifindexes *bart.Table[int], e rtnl.Entry) {
	ourMultipath := e.Hop.Ifindex == 0 && e.Protocol == rtnl.Protocol
	switch {
	case e.Type != unix.RTN_UNICAST || ourMultipath:
	case e.Hop.Ifindex != p.Port.Index:
		ifindexes.Insert(e.Prefix, e.Hop.Ifindex)
	case e.Table == unix.RT_TABLE_MAIN:
		if _, taken := ifindexes.Get(e.Prefix); !taken {
			ifindexes.Insert(e.Prefix, p.Port.Index)
		}
	}
}

func interfaceName(index int) string {
	if link, err := rtnl.LinkByIndex(index); err == nil {
		return link.Name
	}
	return "several next hops"
}
