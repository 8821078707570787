package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/testbed"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
)

// A device is one router under test.
type device struct {
	label   string
	builder testbed.Builder
	paths   []string
	boots   []*boot

	uncabled bool // no frame can reach it
}

// A boot is a device with one kernel, CPU and mitigation setting.
type boot struct {
	profiles.Boot
	device *device
	index  int // in the run
	cells  []*cell
}

// check says why this kind of device cannot measure the cell, whatever its bed
// turns out to be. An external router must hold the profile's largest table.
func (d *device) check(c *cell, largest *table) error {
	switch m := methodOf(c); {
	case d.uncabled && !m.installs:
		return unsupported(d.label + " takes routes but forwards nothing, so only install and capacity are measured on it")
	case !d.external():
		return nil
	case !m.external:
		return unsupported(c.Measure + " is measured from inside a router, and fwdbench only sends frames through an external one")
	case c.table != largest:
		return unsupported("an external router keeps one table, the profile's largest; load this one and measure it in a run of its own")
	case c.Variant != result.Variant{}:
		return unsupported("fwdbench cannot add a rule or a dead link to an external router")
	}
	return nil
}

// external reports whether someone else has set the router up, so that we know
// neither its table nor its counters.
func (d *device) external() bool { return slices.Contains(d.paths, profiles.External) }

// listDevices returns what the run compares, with boots but no cells yet.
func (r *runner) listDevices() (devices []*device, err error) {
	if r.opts.Lab != nil {
		devices, err = r.labDevices()
	} else {
		devices, err = r.profileDevice()
	}
	index := 0
	for _, d := range devices {
		boots := r.profile.Boots
		if d.external() {
			boots = []profiles.Boot{{}}
		}
		for _, spec := range boots {
			d.boots = append(d.boots, &boot{Boot: spec, device: d, index: index})
			index++
		}
	}
	return devices, err
}

func (r *runner) profileDevice() ([]*device, error) {
	p := &r.profile
	if keys := p.Tuning.HostKeys(); keys != nil {
		return nil, fmt.Errorf("%s: %s: only a lab's hosts are tuned; remove that or give a lab", p.Name, strings.Join(keys, ", "))
	}
	if p.Bed.Kind != "vm" {
		if !slices.Equal(p.Boots, []profiles.Boot{{}}) {
			return nil, errors.New(p.Name + ": kernels, cpus, mitigations and boots need a machine to boot; set bed.kind to vm, or give a lab")
		}
		return []*device{{label: "veth", builder: testbed.Namespaces{}, paths: profiles.PathNames(p.Paths)}}, nil
	}
	var devices []*device
	for _, name := range p.Bed.Devices {
		d := &device{label: name, builder: testbed.NewVM(p, name, r.step), paths: profiles.PathNames(p.Paths)}
		if d.builder.Properties().Uncabled {
			if !slices.Contains(p.Measure, result.Install) && !slices.Contains(p.Measure, result.Capacity) {
				return nil, errors.New(p.Name + ": netdevsim takes routes but forwards nothing; measure install or capacity on it")
			}
			d.paths, d.uncabled = []string{"switchdev"}, true
		}
		devices = append(devices, d)
	}
	return devices, nil
}

func (r *runner) labDevices() ([]*device, error) {
	p := &r.profile
	if p.CountInstructions || slices.ContainsFunc(p.Boots, func(b profiles.Boot) bool { return b.CPU != "" }) {
		return nil, errors.New(p.Name + ": cpus and count_instructions are for guests; remove them to run on a lab")
	}
	var devices []*device
	for _, spec := range r.opts.Lab.Devices {
		d := &device{label: spec.Label, paths: profiles.PathNames(spec.Paths)}
		if d.paths == nil {
			d.paths = profiles.PathNames(p.Paths)
		}
		var err error
		if d.builder, err = testbed.ForDevice(r.opts.Lab, spec, r.opts.AllowReboot, r.step); err != nil {
			return nil, err
		}
		devices = append(devices, d)
	}
	return devices, nil
}

// selectDevices keeps those with one of the labels, or all if there is none.
func selectDevices(devices []*device, labels []string) ([]*device, error) {
	var known []string
	for _, d := range devices {
		known = append(known, d.label)
	}
	for _, label := range labels {
		if !slices.Contains(known, label) {
			return nil, fmt.Errorf("no device is labelled %q; use one of: %s", label, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(devices, func(d *device) bool { return labels != nil && !slices.Contains(labels, d.label) }), nil
}

// A shift is the cells of a boot that one bed can measure.
type shift struct {
	boot  *boot
	cells []*cell
}

// shifts gives each variant a bed of its own, unless it can have a router of its own.
func (d *device) shifts() (shifts []shift) {
	for _, b := range d.boots {
		supported := slices.DeleteFunc(slices.Clone(b.cells), func(c *cell) bool { return c.unsupported != nil })
		for _, cells := range groupBy(supported, func(c *cell) any {
			if d.builder.Properties().SideBySide {
				return nil
			}
			return c.Variant
		}) {
			shifts = append(shifts, shift{b, cells})
		}
	}
	return shifts
}

// pending lists the cells that lack one of these rounds.
func pending(cells []*cell, first, last int) []*cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c *cell) bool { return c.firstMissing(first, last) == 0 })
}

// seats deals the cells out to routers. Each table on each path gets one of its
// own where the bed allows: two paths on one table would warm the caches for each other.
func (b *boot) seats(cells []*cell) [][]*cell {
	if !b.device.builder.Properties().SideBySide {
		return [][]*cell{cells}
	}
	return groupBy(cells, (*cell).seat)
}

func (r *runner) order(b *boot, routers int) testbed.Spec {
	return testbed.Spec{Boot: b.Boot, Routers: routers, Tuning: r.profile.Tuning, MTU: testbed.MTUFor(slices.Max(r.profile.FrameSizes))}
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
