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
func (p Plan) Load(ctx context.Context) (Result, error) {
	loaders := make([]familyLoader, 0, len(families))
	for _, f := range families {
		if p.Table.Len(f) == 0 {
			continue
		}
		conn, err := rtnl.Dial()
		if err != nil {
			return Result{}, err
		}
		defer conn.Close()
		vias, err := p.vias(conn, f)
		if err != nil {
			return Result{}, err
		}
		loaders = append(loaders, familyLoader{conn: conn, table: p.Table, family: f, vias: vias})
	}

	// The kernel installs under one lock, but needs none to dump, so each
	// family is read back while the next goes in.
	var readers errgroup.Group
	var err error
	for i := 0; i < len(loaders) && err == nil; i++ {
		if err = loaders[i].install(ctx); err == nil {
			readers.Go(func() error { return loaders[i].confirm(ctx) })
		}
	}
	if err := cmp.Or(err, readers.Wait()); err != nil {
		return Result{}, err
	}

	result := Result{Failures: []rtnl.Failure{}}
	for _, l := range loaders {
		result.Requested += l.outcome.Requested
		result.Installed += l.outcome.Requested - l.outcome.Failed
		result.Failed += l.outcome.Failed
		result.Confirmed += l.confirmed
		result.Failures = append(result.Failures, l.outcome.Failures...)
	}
	return result, nil
}

// vias returns the ways that a route of one family may lead, creating their
// nexthop objects if the plan uses any.
func (p Plan) vias(conn *rtnl.Conn, f routes.Family) ([]rtnl.Via, error) {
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
			return nil, fmt.Errorf("%w\n%s must be up, with an address in each gateway's subnet", err, p.Port.Name)
		}
		vias[i] = rtnl.Via{Object: id}
	}
	return vias, nil
}
