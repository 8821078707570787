// Package routeload puts a table into the main routing table of the current
// network namespace, for people who bring their own bed.
package routeload

import (
	"context"
	"fmt"
	"iter"
	"net"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

var families = []routes.Family{routes.IPv4, routes.IPv6}

// Plan says which routes to load and where they lead.
type Plan struct {
	Table    *routes.Table
	Port     *net.Interface
	Gateways map[routes.Family][]netip.Addr // at least one for each family in Table
	ECMP     bool                           // every route uses all gateways, not one of them
	Objects  bool                           // routes refer to nexthop objects
	Seed     uint64                         // of the order of installation
}

// Result counts routes at each step, since the kernel's silence proves nothing.
type Result struct {
	Requested int            `json:"requested"`
	Installed int            `json:"installed"` // accepted by the kernel
	Failed    int            `json:"failed"`
	Confirmed int            `json:"confirmed"` // found as ours on reading back
	Failures  []rtnl.Failure `json:"failures"`
}

// Err returns nil if the whole table is in place.
func (r Result) Err() error {
	switch {
	case r.Failed > 0:
		return fmt.Errorf("the kernel refused %d of %d routes: %v", r.Failed, r.Requested, r.Failures[0])
	case r.Confirmed != r.Requested:
		return fmt.Errorf("the kernel accepted %d routes but holds %d of them: is a routing daemon removing them?", r.Installed, r.Confirmed)
	}
	return nil
}

// Load installs the routes and reads them back. Routes that the kernel refuses
// are counted in the Result. After an error, those installed so far stay.
func (p Plan) Load(ctx context.Context, conn *rtnl.Conn) (Result, error) {
	vias := make(map[routes.Family][]rtnl.Via)
	for _, f := range families {
		var err error
		if vias[f], err = p.vias(conn, f); err != nil {
			return Result{}, err
		}
	}
	outcome, err := conn.Add(ctx, func(yield func(rtnl.Route) bool) {
		for _, f := range families {
			choices := vias[f]
			for prefix := range p.inOrder(f) {
				if !yield(rtnl.Route{Prefix: prefix, Via: choices[routes.NextHop(prefix, len(choices))]}) {
					return
				}
			}
		}
	})
	if err != nil {
		return Result{}, err
	}
	confirmed, err := rtnl.Scan(ctx, conn, rtnl.Filter{Protocol: rtnl.Protocol}, func(n *int, e rtnl.Entry) {
		if e.Table == unix.RT_TABLE_MAIN && p.Table.Has(e.Prefix) {
			*n++
		}
	})
	return Result{
		Requested: outcome.Requested,
		Installed: outcome.Requested - outcome.Failed,
		Failed:    outcome.Failed,
		Confirmed: confirmed,
		Failures:  append([]rtnl.Failure{}, outcome.Failures...),
	}, err
}

// inOrder yields routes in the order that the kernel takes fastest. Its IPv4
// trie resizes over and over when filled from one end; its IPv6 tree never does.
func (p Plan) inOrder(f routes.Family) iter.Seq[netip.Prefix] {
	if f == routes.IPv4 {
		return p.Table.Shuffled(f, p.Seed)
	}
	return p.Table.All(f)
}

// vias returns the ways that a route of one family may lead, creating their
// nexthop objects if the plan uses any.
func (p Plan) vias(conn *rtnl.Conn, f routes.Family) ([]rtnl.Via, error) {
	if p.Table.Len(f) == 0 {
		return nil, nil
	}
	var vias []rtnl.Via
	for i, gateway := range p.Gateways[f] {
		if i == 0 || !p.ECMP {
			vias = append(vias, rtnl.Via{})
		}
		via := &vias[len(vias)-1]
		via.Hops = append(via.Hops, rtnl.NextHop{Ifindex: p.Port.Index, Gateway: gateway})
	}
	if !p.Objects {
		return vias, nil
	}
	for i, via := range vias {
		id, err := conn.AddObject(via.Hops...)
		if err != nil {
			return nil, err
		}
		vias[i] = rtnl.Via{Object: id}
	}
	return vias, nil
}
