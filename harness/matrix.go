package harness

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/profiles"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// A cell is one combination from the matrix, with what it takes to measure it.
type cell struct {
	result.Cell
	table   *table
	traffic *traffic
	station *station
	ended   bool // it cannot be measured, and a trial says why
}

// routerPath is the path whose table the cell needs. Lookups use the kernel's.
func (c *cell) routerPath() string {
	if c.Measure == result.Lookup {
		return "kernel"
	}
	return c.Path
}

// multiply lists the cells of a profile.
func multiply(p *profiles.Profile, tables []*table) ([]*cell, error) {
	var cells []*cell
	for _, family := range p.Families {
		for _, pattern := range p.Destinations {
			for _, t := range tables {
				base := cell{Cell: result.Cell{Table: t.Name, Family: family, Destinations: pattern}, table: t}
				if t.routes.Len(routes.Family(family)) > 0 {
					var err error
					if base.traffic, err = newTraffic(t, routes.Family(family), routes.Pattern(pattern), p); err != nil {
						return nil, fmt.Errorf("%s: %w", t.Name, err)
					}
					base.WorkingSet = len(base.traffic.workingSet)
				}
				cells = append(cells, measurements(base, p)...)
			}
		}
	}
	return cells, nil
}

// measurements multiplies a table and its destinations by what is measured on them.
func measurements(base cell, p *profiles.Profile) []*cell {
	var cells []*cell
	if slices.Contains(p.Measure, result.Latency) {
		for _, size := range frameSizes(p.FrameSizes, base.Family) {
			for _, path := range p.Paths {
				c := base
				c.Measure, c.Path, c.FrameSize = result.Latency, path, size
				c.Name = fmt.Sprintf("%s/%s/ipv%d/%s/%dB", path, c.Table, c.Family, c.Destinations, size)
				cells = append(cells, &c)
			}
		}
	}
	if slices.Contains(p.Measure, result.Lookup) {
		c := base
		c.Measure = result.Lookup
		c.Name = fmt.Sprintf("lookup/%s/ipv%d/%s", c.Table, c.Family, c.Destinations)
		cells = append(cells, &c)
	}
	return cells
}

// frameSizes raises those that cannot hold a probe, which may make two into one.
func frameSizes(asked []int, family int) []int {
	const smallestIPv6Probe = 78
	var sizes []int
	for _, size := range asked {
		if family == 6 {
			size = max(size, smallestIPv6Probe)
		}
		if !slices.Contains(sizes, size) {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// traffic is the destinations that every path gets for one table.
type traffic struct {
	sequence   []trafficgen.Target // in the order of sending; repeats are possible
	workingSet []trafficgen.Target // each destination once
}

func newTraffic(t *table, family routes.Family, pattern routes.Pattern, p *profiles.Profile) (*traffic, error) {
	addrs, err := t.routes.Destinations(family, pattern, p.WorkingSet, uint64(p.Seed))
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
