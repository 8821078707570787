package external

import (
	"context"
	"net/netip"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/pcap"
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// A Capturer sends a frame to each address, and returns their source MAC and
// what reached its receiving port.
type Capturer interface {
	Capture(context.Context, []netip.Addr) (source trafficgen.MAC, back []pcap.Frame, err error)
}

// Check returns the number of addresses that went where the table says. That is
// zero if none of them tells the table from a default route.
func (r *Router) Check(ctx context.Context, tester Capturer) (addresses int, err error) {
	back, err := r.send(ctx, tester, atLeast(fewFrames, r.few))
	if err != nil {
		return 0, err
	} else if len(back) == 0 {
		return 0, r.silent()
	}

	strays, err := r.send(ctx, tester, r.uncovered)
	if err != nil {
		return 0, err
	} else if len(strays) > 0 {
		return 0, otherTable("it forwarded %d of %d addresses that no route covers, such as %s; %s",
			len(r.uncovered)-len(without(r.uncovered, strays)), len(r.uncovered), strays[0].Dst, removeOtherRoutes)
	}

	edges, err := r.expectEach(ctx, tester)
	if err != nil {
		return 0, err
	}
	checked, err := r.checkNextHops(append(back, edges...))
	if err != nil {
		return 0, err
	}
	return r.addresses(checked), nil
}

// send returns the frames that came back, each rewritten as by one router.
func (r *Router) send(ctx context.Context, tester Capturer, addrs []netip.Addr) ([]pcap.Frame, error) {
	if len(addrs) == 0 {
		return nil, nil
	}
	source, back, err := tester.Capture(ctx, addrs)
	if err != nil {
		return nil, err
	}
	back = slices.DeleteFunc(back, func(f pcap.Frame) bool { return !slices.Contains(addrs, f.Dst) })
	for _, f := range back {
		switch {
		case f.TTL != TTL-1:
			return nil, notARouter("frames sent with a TTL of %d came back with %d", TTL, f.TTL)
		case f.DstMAC == r.gateway:
			return nil, notARouter("frames came back still addressed to %s", f.DstMAC)
		case f.SrcMAC == source:
			return nil, notARouter("frames came back with the tester's own source MAC")
		}
	}
	return back, nil
}

// expectEach returns a frame for every covered address. It asks again for those
// that were lost, which tells a missing route from a link that loses frames.
func (r *Router) expectEach(ctx context.Context, tester Capturer) (all []pcap.Frame, err error) {
	const maxSends, alwaysLost = 12, 3
	missing, inVain := r.covered, 0
	for sends := 0; len(missing) > 0; sends++ {
		if sends == maxSends {
			return nil, ErrRandomLoss
		}
		back, err := r.send(ctx, tester, atLeast(fewFrames, missing))
		if err != nil {
			return nil, err
		}
		all, missing = append(all, back...), without(missing, back)
		if len(back) > 0 {
			inVain = 0
		} else if inVain++; inVain == alwaysLost {
			route, _ := r.table.Match(missing[0])
			return nil, otherTable("no frame came back to %d of %d addresses that it covers, such as %s in %s",
				len(missing), len(r.covered), missing[0], route)
		}
	}
	return all, nil
}

func without(addrs []netip.Addr, back []pcap.Frame) []netip.Addr {
	return slices.DeleteFunc(slices.Clone(addrs), func(addr netip.Addr) bool {
		return slices.ContainsFunc(back, func(f pcap.Frame) bool { return f.Dst == addr })
	})
}

// checkNextHops reports whether the router spreads its routes over fwdbench's own
// next hops, and then holds it to them. Of any others nothing is known.
func (r *Router) checkNextHops(back []pcap.Frame) (checked bool, err error) {
	used := map[trafficgen.MAC]bool{}
	for _, f := range back {
		if offload.IsNextHopMAC(f.DstMAC) {
			used[f.DstMAC] = true
		}
	}
	if len(used) < 2 {
		return false, nil
	}
	for _, f := range back {
		route, _ := r.table.Match(f.Dst)
		if want := trafficgen.MAC(offload.NextHopMAC(route)); f.DstMAC != want {
			return false, otherTable("the frame for %s came back to %s, but the next hop of %s is %s", f.Dst, f.DstMAC, route, want)
		}
	}
	return true, nil
}
