package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/profiles"
)

// A cell is one combination from the matrix, with what it takes to measure it.
type cell struct {
	result.Cell
	table   *table
	traffic *traffic
	station *station
	done    map[int]bool // rounds
	stored  bool         // it had rounds before the run was resumed
	ended   bool         // it cannot be measured, and a trial says why

	unsupported error // why its kind of device can never measure it
}

// firstMissing returns the first of these rounds that is still to do, or 0.
func (c *cell) firstMissing(first, last int) int {
	for round := first; round <= last && !c.ended; round++ {
		if !c.done[round] {
			return round
		}
	}
	return 0
}

// routerPath is the path whose table the cell needs. Lookups use the kernel's.
func (c *cell) routerPath() string {
	if c.Measure == result.Lookup {
		return "kernel"
	}
	return c.Path
}

// seat is the same for the cells that share a router, where there can be many.
// A router that is set up for load would read differently when idle.
func (c *cell) seat() any { return [4]any{c.Table, c.routerPath(), c.Variant, c.Cores} }

// multiply gives each boot of each device its cells.
func multiply(p *profiles.Profile, tables []*table, devices []*device) error {
	workloads, err := listWorkloads(p, tables)
	if err != nil {
		return err
	}
	largest := slices.MaxFunc(tables, func(a, b *table) int { return size(a.routes) - size(b.routes) })
	for _, d := range devices {
		for _, b := range d.boots {
			for _, workload := range workloads {
				for _, m := range methods {
					if slices.Contains(p.Measure, m.measure) {
						workload.Measure = m.measure
						b.cells = append(b.cells, m.cells(p, workload, d.paths)...)
					}
				}
			}
			// A name starts with as much of the boot as there is to choose.
			prefix := []string{b.Kernel, b.CPU, b.Mitigations}
			if len(devices) > 1 {
				prefix = slices.Insert(prefix, 0, d.label)
			}
			prefix = slices.DeleteFunc(prefix, func(s string) bool { return s == "" })
			for _, c := range b.cells {
				c.Name, c.Boot, c.done = strings.Join(append(prefix, c.Name), "/"), b.index, map[int]bool{}
				c.unsupported = d.check(c, largest)
				c.ended = c.unsupported != nil
			}
		}
	}
	if !slices.ContainsFunc(devices, func(d *device) bool { return len(d.shifts()) > 0 }) {
		return fmt.Errorf("%s: nothing in this profile can be measured on %s; add latency to measure, with no rule or dead link", p.Name, devices[0].label)
	}
	return nil
}

// listWorkloads returns a half-made cell for each table with each kind of
// destinations, on each variant of router. Every path and boot gets the same ones.
// Its name ends that of the cells made from it.
func listWorkloads(p *profiles.Profile, tables []*table) ([]cell, error) {
	var workloads []cell
	for _, family := range p.Families {
		for _, pattern := range p.Destinations {
			for _, limit := range p.WorkingSets {
				for _, t := range tables {
					w, err := newWorkload(p, t, family, pattern, limit)
					if err != nil {
						return nil, fmt.Errorf("%s: %w", t.Name, err)
					}
					workloads = append(workloads, withVariants(p, w)...)
				}
			}
		}
	}
	return workloads, nil
}

func newWorkload(p *profiles.Profile, t *table, family int, pattern string, limit int) (w cell, err error) {
	w = cell{Cell: result.Cell{Table: t.Name, Family: family, Destinations: pattern, WorkingSetLimit: limit}, table: t}
	w.Name = fmt.Sprintf("%s/ipv%d/%s", t.Name, family, pattern)
	if len(p.WorkingSets) > 1 {
		w.Name += fmt.Sprint("-", limit)
	}
	if t.routes.Len(routes.Family(family)) == 0 {
		return w, nil
	}
	if w.traffic, err = newTraffic(t, routes.Family(family), routes.Pattern(pattern), limit, uint64(p.Seed)); err == nil {
		w.WorkingSet = len(w.traffic.workingSet)
	}
	return w, err
}

func withVariants(p *profiles.Profile, workload cell) (varied []cell) {
	for _, rule := range p.FIBRules {
		for _, ignore := range p.IgnoreLinkdown {
			for _, hop := range p.NextHops {
				w := workload
				w.Variant = result.Variant{FIBRule: rule, IgnoreLinkdown: ignore, NextHopDown: hop == "down"}
				for _, word := range w.Words() {
					w.Name += "/" + word
				}
				varied = append(varied, w)
			}
		}
	}
	return varied
}

// onEachPath multiplies a workload by frame sizes and paths. Names start with prefix.
func onEachPath(p *profiles.Profile, workload cell, paths []string, prefix string) (cells []*cell) {
	for _, size := range frameSizes(p.FrameSizes, workload.Family) {
		for _, path := range paths {
			c := workload
			c.Path, c.FrameSize, c.Name = path, size, fmt.Sprintf("%s%s/%s/%dB", prefix, path, workload.Name, size)
			cells = append(cells, &c)
		}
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
