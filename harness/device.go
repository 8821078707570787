package harness

import (
	"cmp"
	"errors"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/bed"
	"github.com/fwdbench/fwdbench/profiles"
)

// A device is one router under test.
type device struct {
	label   string
	builder bed.Builder
	paths   []string
	boots   []*boot
}

// A boot is a device with one kernel, CPU and mitigation setting.
type boot struct {
	profiles.Boot
	device *device
	index  int // in the run
	cells  []*cell
}

// listDevices returns what is to be measured, with its boots but no cells yet.
func listDevices(p *profiles.Profile) ([]*device, error) {
	d := &device{label: cmp.Or(p.Bed.Device, "veth"), builder: bed.Namespaces{}, paths: p.Paths}
	if p.Bed.Kind == "vm" {
		d.builder = bed.NewVM(p)
	} else if !slices.Equal(p.Boots, []profiles.Boot{{}}) {
		return nil, errors.New(p.Name + ": kernels, cpus, mitigations and boots need a machine to boot; set bed.kind to vm, or give a lab")
	}
	devices := []*device{d}

	index := 0
	for _, d := range devices {
		for _, spec := range p.Boots {
			d.boots = append(d.boots, &boot{Boot: spec, device: d, index: index})
			index++
		}
	}
	return devices, nil
}

// pending lists the boot's cells that lack one of these rounds.
func (b *boot) pending(first, last int) []*cell {
	return slices.DeleteFunc(slices.Clone(b.cells), func(c *cell) bool { return c.firstMissing(first, last) == 0 })
}

// seats deals the cells out to routers. Each table on each path gets one of its
// own where the bed allows: two paths on one table would warm the caches for each other.
func (b *boot) seats(cells []*cell) [][]*cell {
	if !b.device.builder.SideBySide() {
		return [][]*cell{cells}
	}
	return groupBy(cells, func(c *cell) any { return [2]string{c.Table, c.routerPath()} })
}

func (r *runner) order(b *boot, routers int) bed.Order {
	const ethernetOverhead = 18
	return bed.Order{Boot: b.Boot, Routers: routers, MTU: max(1500, slices.Max(r.profile.FrameSizes)-ethernetOverhead)}
}

// groupBy keeps the order in which keys first appear, and that within each group.
func groupBy(cells []*cell, key func(*cell) any) (groups [][]*cell) {
	index := map[any]int{}
	for _, c := range cells {
		i, ok := index[key(c)]
		if !ok {
			i, groups = len(groups), append(groups, nil)
			index[key(c)] = i
		}
		groups[i] = append(groups[i], c)
	}
	return groups
}
