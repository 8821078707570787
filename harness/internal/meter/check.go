package meter

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// A Probe is an address and the route that the reference match gives it, if any.
type Probe struct {
	Addr  netip.Addr
	Route netip.Prefix
}

// Probes returns what to check a subject with: the first of its destinations,
// and the ends of some routes, where a wrong match is likeliest.
func Probes(s Subject, table *routes.Table, reference *routes.Matcher, destinations []netip.Addr, seed uint64) (probes []Probe) {
	n := 25_000
	if s.Algorithm == result.FIB { // which takes a netlink request for each
		n = 100
	}
	for _, addr := range slices.Concat(destinations[:min(n, len(destinations))], table.Edges(s.Family, n, seed)) {
		// Outside the table, the kernel may have routes of the host's own.
		if route, covered := reference.Match(addr); covered || s.Algorithm != result.FIB {
			probes = append(probes, Probe{addr, route})
		}
	}
	return probes
}

// Check says how the subject's answers differ from the reference's, or nothing.
func (m *Meter) Check(ctx context.Context, s Subject, probes []Probe) (fault string, err error) {
	var wrong []Probe
	if s.Algorithm == result.FIB {
		wrong, err = checkKernel(ctx, probes)
	} else {
		wrong, err = m.checkTable(ctx, s, probes)
	}
	if err != nil || wrong == nil {
		return "", err
	}
	want := "no route covers"
	if wrong[0].Route.IsValid() {
		want = "belongs to " + wrong[0].Route.String()
	}
	return fmt.Sprintf("in %s, %d of %d lookups found no route or the wrong one, such as that of %s, which %s",
		s.Algorithm, len(wrong), len(probes), wrong[0].Addr, want), nil
}

func (m *Meter) checkTable(ctx context.Context, s Subject, probes []Probe) (wrong []Probe, err error) {
	table := m.tables[s]
	if table == nil {
		return nil, fmt.Errorf("no %s table has been built", s.Algorithm)
	}
	addrs := make([]netip.Addr, len(probes))
	for i, p := range probes {
		addrs[i] = p.Addr
	}
	hops, err := table.NextHops(ctx, addrs)
	for i, hop := range hops {
		want := -1
		if probes[i].Route.IsValid() {
			want = routes.NextHop(probes[i].Route, nextHops)
		}
		if hop != want {
			wrong = append(wrong, probes[i])
		}
	}
	return wrong, err
}

// checkKernel asks which route matches.
func checkKernel(ctx context.Context, probes []Probe) (wrong []Probe, err error) {
	conn, err := rtnl.Dial()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	for _, p := range probes {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		found, err := conn.Match(p.Addr)
		switch {
		case rejected(err) || err == nil && found.Prefix.Bits() != p.Route.Bits():
			wrong = append(wrong, p)
		case err != nil:
			return nil, fmt.Errorf("asking for the route to %s: %w", p.Addr, err)
		}
	}
	return wrong, nil
}

// rejected knows the errors of no route, and of an unreachable, prohibit or blackhole one.
func rejected(err error) bool {
	return slices.ContainsFunc([]error{unix.ENETUNREACH, unix.EHOSTUNREACH, unix.EACCES, unix.EINVAL},
		func(errno error) bool { return errors.Is(err, errno) })
}
