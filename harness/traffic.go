package harness

import (
	"fmt"
	"net/netip"

	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// traffic is the destinations that every path gets for one table.
type traffic struct {
	sequence   []trafficgen.Target // in the order of sending; repeats are possible
	workingSet []trafficgen.Target // each destination once
}

func newTraffic(t *table, family routes.Family, pattern routes.Pattern, workingSet int, seed uint64) (*traffic, error) {
	addrs, err := t.routes.Destinations(family, pattern, workingSet, seed)
	if err != nil {
		return nil, err
	}
	var tr traffic
	seen := map[netip.Addr]bool{}
	for _, addr := range addrs {
		route, ok := t.matcher().Match(addr)
		if !ok {
			return nil, fmt.Errorf("no route covers the destination %s", addr)
		}
		target := trafficgen.Target{Addr: addr, NextHop: offload.NextHopMAC(route)}
		tr.sequence = append(tr.sequence, target)
		if !seen[addr] {
			seen[addr] = true
			tr.workingSet = append(tr.workingSet, target)
		}
	}
	return &tr, nil
}

// slice returns the n destinations of a round, which carry on where the round
// before ended. The generator cycles, so it needs no more than the sequence has.
func (tr *traffic) slice(round, n int) []trafficgen.Target {
	targets := make([]trafficgen.Target, min(n, len(tr.sequence)))
	for i := range targets {
		targets[i] = tr.sequence[((round-1)*n+i)%len(tr.sequence)]
	}
	return targets
}

// frames describes those that go through the cell's router to the targets.
func (c *cell) frames(targets []trafficgen.Target) trafficgen.Config {
	s := c.station
	if s.Agent == nil { // someone else chose its next hops
		targets = withAnyNextHop(targets)
	}
	return trafficgen.Config{
		TX: s.TesterTX, RX: s.TesterRX, VLAN: s.Ports.IngressVLAN, RXVLAN: s.Ports.EgressVLAN,
		Gateway: s.device.MAC, Targets: targets, FrameSize: c.FrameSize,
	}
}

func withAnyNextHop(targets []trafficgen.Target) []trafficgen.Target {
	unchecked := make([]trafficgen.Target, len(targets))
	for i, t := range targets {
		unchecked[i].Addr = t.Addr
	}
	return unchecked
}
