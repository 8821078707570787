// Package routeload puts a table into the main routing table of the current
// network namespace, for people who bring their own bed.
package routeload

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math/bits"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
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
	conn, err := rtnl.Dial()
	if err != nil {
		return Result{}, err
	}
	defer conn.Close()
	present := slices.DeleteFunc(slices.Clone(families), func(f routes.Family) bool { return p.Table.Len(f) == 0 })
	vias := make([][]rtnl.Via, len(present))
	for i, f := range present {
		if vias[i], err = p.vias(f); err != nil {
			return Result{}, err
		}
	}

	// The kernel installs under one lock, but needs none to dump, so each
	// family is read back while the next goes in.
	result := Result{Failures: []rtnl.Failure{}}
	var confirmed atomic.Int64
	var readers errgroup.Group
	for i, f := range present {
		outcome, err := conn.Add(ctx, p.routes(f, vias[i]))
		if err != nil {
			return Result{}, cmp.Or(err, readers.Wait())
		}
		result.Requested += outcome.Requested
		result.Failed += outcome.Failed
		result.Failures = append(result.Failures, outcome.Failures...)
		readers.Go(func() error {
			n, err := p.confirm(ctx, f)
			confirmed.Add(n)
			return err
		})
	}
	err = readers.Wait()
	result.Installed, result.Confirmed = result.Requested-result.Failed, int(confirmed.Load())
	return result, err
}

// vias returns the ways that a route of one family may lead, creating their
// nexthop objects if the plan uses any.
func (p Plan) vias(f routes.Family) ([]rtnl.Via, error) {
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

// confirm counts the table's routes of one family that the kernel holds as ours.
func (p Plan) confirm(ctx context.Context, f routes.Family) (int64, error) {
	ours := rtnl.Filter{Family: rtnl.Family(p.Gateways[f][0]), Protocol: rtnl.Protocol}
	return rtnl.Scan(ctx, ours, func(n *int64, e rtnl.Entry) {
		if e.Table == unix.RT_TABLE_MAIN && p.Table.Has(e.Prefix) {
			*n++
		}
	})
}

// routes yields the table in passes, each over every 16th route and between
// those of the earlier ones. Filled from one end, the kernel's IPv4 trie resizes
// over and over; filled at random, it misses the cache at every step. IPv6's
// tree never resizes, and takes one pass.
func (p Plan) routes(f routes.Family, vias []rtnl.Via) iter.Seq[rtnl.Route] {
	passBits := 4
	if f == routes.IPv6 {
		passBits = 0
	}
	return func(yield func(rtnl.Route) bool) {
		for pass := range uint8(1) << passBits {
			first := int(bits.Reverse8(pass) >> (8 - passBits))
			for i := first; i < p.Table.Len(f); i += 1 << passBits {
				prefix := p.Table.At(f, i)
				if !yield(rtnl.Route{Prefix: prefix, Via: vias[routes.NextHop(prefix, len(vias))]}) {
					return
				}
			}
		}
	}
}
