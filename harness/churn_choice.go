package harness

import (
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/profiles"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// maxWatched is enough routes for a p99, and leaves the tester time between two.
const maxWatched = 500

// A churnChoice is the routes that change, and where frames go meanwhile. It
// follows from the table and the seed, so every path and round gets the same.
type churnChoice struct {
	routes    []netip.Prefix // in the order of the updates
	untouched []trafficgen.Target

	changes   []trafficgen.Change
	watched   []int // for each change, its index in routes
	uncovered int   // changes whose frames have no route while theirs is withdrawn
}

// churnCount leaves one route alone, for the traffic.
func churnCount(c *cell, share profiles.RouteShare) int {
	all := c.table.routes.Len(routes.Family(c.Family))
	return min(max(int(math.Round(float64(all)*float64(share)/100)), 1), all-1)
}

func chooseChurn(c *cell, share profiles.RouteShare, seed uint64) (*churnChoice, error) {
	count, changing := churnCount(c, share), map[netip.Prefix]bool{}
	spared, _ := c.table.matcher().Match(c.traffic.sequence[0].Addr)
	var drawn []netip.Prefix
	for prefix := range c.table.routes.Shuffled(routes.Family(c.Family), seed) {
		if len(drawn) >= count {
			break
		}
		if prefix != spared {
			drawn, changing[prefix] = append(drawn, prefix), true
		}
	}

	choice := &churnChoice{}
	for _, target := range c.traffic.sequence {
		if route, _ := c.table.matcher().Match(target.Addr); !changing[route] {
			choice.untouched = append(choice.untouched, target)
		}
	}
	watched := choice.watch(c.table, drawn, changing)
	if len(watched) == 0 {
		return nil, unsupported(fmt.Sprintf("the table has too few IPv%d routes to change some and leave others alone", c.Family))
	}
	choice.spread(watched, slices.DeleteFunc(drawn, func(p netip.Prefix) bool { return slices.Contains(watched, p) }))
	return choice, nil
}

// watch picks the routes to send frames to. Those within another route come
// first: frames without a route would have the router's CPU answer with ICMP.
func (c *churnChoice) watch(t *table, drawn []netip.Prefix, changing map[netip.Prefix]bool) (watched []netip.Prefix) {
	for _, covered := range []bool{true, false} {
		for _, route := range drawn {
			if len(watched) == maxWatched {
				return watched
			}
			covers := coversOf(t.routes, route)
			if covered != (len(covers) > 0) || slices.ContainsFunc(covers, func(p netip.Prefix) bool { return changing[p] }) {
				continue
			}
			addr, ok := addressOf(t, route)
			if !ok {
				continue
			}
			change := trafficgen.Change{Addr: addr, From: []trafficgen.MAC{offload.NextHopMAC(route)}, To: offload.ChurnMAC()}
			if covered {
				change.From = append(change.From, offload.NextHopMAC(covers[0]))
			} else {
				c.uncovered++
			}
			watched, c.changes = append(watched, route), append(c.changes, change)
		}
	}
	return watched
}

// spread sets the watched routes at even distances among the others. The last
// update is a watched one, so traffic lasts until a device has worked off them all.
func (c *churnChoice) spread(watched, others []netip.Prefix) {
	for i, route := range watched {
		c.routes = append(c.routes, others[i*len(others)/len(watched):(i+1)*len(others)/len(watched)]...)
		c.watched, c.routes = append(c.watched, len(c.routes)), append(c.routes, route)
	}
}

// coversOf returns the routes that contain route, longest first.
func coversOf(t *routes.Table, route netip.Prefix) (covers []netip.Prefix) {
	for bits := route.Bits() - 1; bits >= 0; bits-- {
		if cover := netip.PrefixFrom(route.Addr(), bits).Masked(); t.Has(cover) {
			covers = append(covers, cover)
		}
	}
	return covers
}

// addressOf looks for an address that no longer route takes away from route.
func addressOf(t *table, route netip.Prefix) (netip.Addr, bool) {
	addrs, _ := routes.New(route).Destinations(routes.FamilyOf(route.Addr()), routes.Random, 8, 1) // or none that may be sent to
	for _, addr := range addrs {
		if match, _ := t.matcher().Match(addr); match == route {
			return addr, true
		}
	}
	return netip.Addr{}, false
}
