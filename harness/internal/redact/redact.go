// Package redact copies runs for people outside the lab. A copy gives the same
// figures and repeats the same measurement, but tells neither where the machines
// are nor how to reach them.
//
// It lists what may stay. Numbers do, and so do the names that the user gave to
// results: device labels, the profile's name, and the file names of tables and
// kernels. Hosts, ports and directories become placeholders. Any other text
// stays only if fields.go says so.
package redact

import (
	"reflect"
	"slices"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
)

// Runs returns the copies. One thing has one placeholder in all of them, and two
// things never share one, so that they compare as the runs do.
func Runs(runs ...*result.Run) ([]*result.Run, error) {
	n, drafts := newNames(), make([]*draft, len(runs))
	for i, run := range runs {
		var err error
		if drafts[i], err = newDraft(run); err != nil {
			return nil, err
		}
		n.learn(drafts[i])
	}
	rules := fieldRules(n, newFilter(n))
	copies := make([]*result.Run, len(runs))
	for i, d := range drafts {
		d = withoutIdleDevices(d)
		summarizeErrors(d.Trials)
		n.renameFiles(d)
		d.Lab = n.lab(d.Lab)
		rules.apply(reflect.ValueOf(d).Elem(), nil)
		if err := d.Encode(d.Profile, d.Lab); err != nil {
			return nil, err
		}
		copies[i] = &d.Run
	}
	return copies, nil
}

// A draft is a run whose profile and lab are decoded, so that the rules reach every
// key. A key that this version does not know is dropped.
type draft struct {
	result.Run
	Profile profiles.Profile
	Lab     *profiles.Lab
}

func newDraft(run *result.Run) (*draft, error) {
	d := &draft{Run: *run}
	d.Run.Profile, d.Run.Lab = result.Profile{}, nil
	if err := run.Decode(&d.Profile, &d.Lab); err != nil {
		return nil, err
	}
	return d, nil
}

// withoutIdleDevices leaves out the devices of a lab on which nothing was tried.
// The copy has boots, cells and trials of its own.
func withoutIdleDevices(run *draft) *draft {
	c := *run
	c.Boots, c.Cells, c.Trials = slices.Clone(run.Boots), slices.Clone(run.Cells), slices.Clone(run.Trials)
	if run.Lab == nil {
		return &c
	}
	deviceOf, tried := map[string]string{}, map[string]bool{}
	for _, cell := range run.Cells {
		deviceOf[cell.Name] = run.Boots[cell.Boot].Device
	}
	for _, t := range run.Trials {
		tried[deviceOf[t.Cell]] = true
	}

	c.Boots, c.Cells, c.Lab = nil, nil, &profiles.Lab{Tester: run.Lab.Tester}
	index := map[int]int{}
	for i, b := range run.Boots {
		if tried[b.Device] {
			index[i], c.Boots = len(c.Boots), append(c.Boots, b)
		}
	}
	for _, cell := range run.Cells {
		if i, ok := index[cell.Boot]; ok {
			cell.Boot = i
			c.Cells = append(c.Cells, cell)
		}
	}
	for _, d := range run.Lab.Devices {
		if tried[d.Label] {
			c.Lab.Devices = append(c.Lab.Devices, d)
		}
	}
	return &c
}
