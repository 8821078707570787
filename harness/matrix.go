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
	ended   bool         // it cannot be measured, and a trial says why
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

// multiply gives each boot of each device its cells.
func multiply(p *profiles.Profile, tables []*table, devices []*device) error {
	workloads, err := listWorkloads(p, tables)
	if err != nil {
		return err
	}
	for _, d := range devices {
		for _, b := range d.boots {
			for _, workload := range workloads {
				b.cells = append(b.cells, measurements(workload, p, d.paths)...)
			}
			if d.external() {
				// Its table is not ours to change: the largest only gives destinations.
				largest := slices.MaxFunc(tables, func(a, b *table) int { return size(a.routes) - size(b.routes) })
				b.cells = slices.DeleteFunc(b.cells, func(c *cell) bool { return c.table != largest || c.Measure == result.Lookup })
			}
			// A name starts with as much of the boot as there is to choose.
			prefix := []string{b.Kernel, b.CPU, b.Mitigations}
			if len(devices) > 1 {
				prefix = slices.Insert(prefix, 0, d.label)
			}
			prefix = slices.DeleteFunc(prefix, func(s string) bool { return s == "" })
			for _, c := range b.cells {
				c.Name, c.Boot, c.done = strings.Join(append(prefix, c.Name), "/"), b.index, map[int]bool{}
			}
		}
	}
	return nil
}

// listWorkloads returns a half-made cell for each table with each kind of
// destinations. Every path and boot gets the same ones.
func listWorkloads(p *profiles.Profile, tables []*table) ([]cell, error) {
	var workloads []cell
	for _, family := range p.Families {
		for _, pattern := range p.Destinations {
			for _, t := range tables {
				w := cell{Cell: result.Cell{Table: t.Name, Family: family, Destinations: pattern}, table: t}
				if t.routes.Len(routes.Family(family)) > 0 {
					var err error
					if w.traffic, err = newTraffic(t, routes.Family(family), routes.Pattern(pattern), p); err != nil {
						return nil, fmt.Errorf("%s: %w", t.Name, err)
					}
					w.WorkingSet = len(w.traffic.workingSet)
				}
				workloads = append(workloads, w)
			}
		}
	}
	return workloads, nil
}

// measurements multiplies a workload by what is measured on it.
func measurements(workload cell, p *profiles.Profile, paths []string) []*cell {
	var cells []*cell
	if slices.Contains(p.Measure, result.Latency) {
		for _, size := range frameSizes(p.FrameSizes, workload.Family) {
			for _, path := range paths {
				c := workload
				c.Measure, c.Path, c.FrameSize = result.Latency, path, size
				c.Name = fmt.Sprintf("%s/%s/ipv%d/%s/%dB", path, c.Table, c.Family, c.Destinations, size)
				cells = append(cells, &c)
			}
		}
	}
	if slices.Contains(p.Measure, result.Lookup) {
		c := workload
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
