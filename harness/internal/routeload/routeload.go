// Package routeload puts a table into the main routing table of the current
// network namespace, for people who bring their own bed.
package routeload

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"

	"golang.org/x/sync/errgroup"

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
func (p Plan) Load(ctx context.Context) (_ Result, err error) {
	v4, v6 := familyLoad{Plan: p, family: routes.IPv4}, familyLoad{Plan: p, family: routes.IPv6}
	for _, l := range []*familyLoad{&v4, &v6} {
		if l.vias, err = p.vias(l.family); err != nil {
			return Result{}, err
		}
		l.loadedUpTo = make(chan netip.Addr, p.Table.Len(l.family)/chunk)
	}

	// IPv4 takes longest, under one lock. A second thread does all else meanwhile:
	// a dump needs no such lock, and on recent kernels IPv6 hardly does.
	var threads errgroup.Group
	threads.Go(func() error { return v4.add(ctx) })
	threads.Go(func() error { return cmp.Or(v6.add(ctx), v6.confirm(ctx), v4.confirmWhileLoading(ctx)) })
	if err = threads.Wait(); err == nil && v4.confirmed != v4.Requested {
		err = v4.confirm(ctx) // past refused routes, the dump may have got ahead
	}

	result := Result{
		Requested: v4.Requested + v6.Requested, Failed: v4.Failed + v6.Failed, Confirmed: v4.confirmed + v6.confirmed,
		Failures: append(append([]rtnl.Failure{}, v4.Failures...), v6.Failures...),
	}
	result.Installed = result.Requested - result.Failed
	return result, err
}

// vias returns the ways that a route of one family may lead, creating their
// nexthop objects if the plan uses any.
func (p Plan) vias(f routes.Family) ([]rtnl.Via, error) {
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
		id, err := rtnl.AddObject(via.Hops...)
		if err != nil {
			return nil, fmt.Errorf("%w\n%s must be up, with an address in each gateway's subnet", err, p.Port.Name)
		}
		vias[i] = rtnl.Via{Object: id}
	}
	return vias, nil
}
