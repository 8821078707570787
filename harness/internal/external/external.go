// Package external checks from outside that a device is a router, and that it
// holds a given table. Its frames tell which addresses it forwards and by which
// next hop; nothing tells how many routes it has.
package external

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// TTL is that of the frames sent: across one router and no further.
const TTL = 2

const (
	fewFrames     = 64
	sampledRoutes = 250 // which have up to 1,000 edges
)

// ErrRandomLoss means that the router lost too many frames for a verdict.
var ErrRandomLoss = errors.New("frames were lost at random")

// A Router is what must become of frames to some addresses of one family.
type Router struct {
	gateway trafficgen.MAC
	table   *routes.Matcher

	few                []netip.Addr // that the table covers
	covered, uncovered []netip.Addr
}

// NewRouter picks the addresses: the edges of some routes, and a few from all over,
// since a dense table has gaps only far from its routes.
func NewRouter(table *routes.Table, matcher *routes.Matcher, family routes.Family, gateway trafficgen.MAC, seed uint64) (*Router, error) {
	r := &Router{gateway: gateway, table: matcher}
	everything, _, err := routes.Open("synthetic:default-route", seed)
	if err != nil {
		return nil, err
	}
	anywhere, err := everything.Destinations(family, routes.Random, fewFrames, seed)
	if err != nil {
		return nil, err
	}
	if r.few, err = table.Destinations(family, routes.Random, fewFrames, seed); err != nil {
		return nil, err
	}

	seen := map[netip.Addr]bool{}
	for _, addr := range append(table.Edges(family, sampledRoutes, seed), anywhere...) {
		if seen[addr] {
			continue
		}
		seen[addr] = true
		if _, ok := matcher.Match(addr); ok {
			r.covered = append(r.covered, addr)
		} else {
			r.uncovered = append(r.uncovered, addr)
		}
	}
	return r, nil
}

// addresses is how many were checked, or zero if a default route alone would have passed.
func (r *Router) addresses(nextHopsChecked bool) int {
	if len(r.uncovered) == 0 && !nextHopsChecked {
		return 0
	}
	return len(r.covered) + len(r.uncovered)
}

// atLeast repeats the addresses until there are n.
func atLeast(n int, addrs []netip.Addr) []netip.Addr {
	repeated := make([]netip.Addr, max(n, len(addrs)))
	for i := range repeated {
		repeated[i] = addrs[i%len(addrs)]
	}
	return repeated
}

func (r *Router) silent() error {
	return fmt.Errorf("nothing came back; likely causes: %s is not the MAC of the router's port, forwarding is off, the router has "+
		"no route to the destinations or no static neighbour entry for their next hop, its reverse-path filter or firewall "+
		"drops the source, or the cables or VLANs lead elsewhere", r.gateway)
}

func notARouter(format string, args ...any) error {
	return fmt.Errorf("no router is between the tester's ports, as with a bare cable or a switch: "+format, args...)
}

func otherTable(format string, args ...any) error {
	return fmt.Errorf("the router does not hold this table: "+format, args...)
}

const removeOtherRoutes = "remove its default route and any others that are not in the table"
