package result

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/profiles"
)

// describe fills in all that the rows of a cell share.
func (r *Run) describe(o *outcome) Row {
	c, boot := o.cell, r.Boots[o.cell.Boot]
	row := Row{
		Cell: c.Name, Measure: c.Measure, Path: c.Path, Family: c.Family, Table: c.Table,
		Destinations: c.Destinations, WorkingSet: c.WorkingSet, Findings: []string{},
		WorkingSetLimit: c.WorkingSetLimit, FIBRule: c.FIBRule, IgnoreLinkdown: c.IgnoreLinkdown, NextHop: "up",

		Started: r.Started.Format(time.RFC3339),
		Device:  boot.Device, Host: boot.Host, Bed: boot.Bed, Driver: boot.Driver, Firmware: boot.Firmware,
		Kernel: cmp.Or(boot.Kernel, boot.Asked.Kernel), CPU: cmp.Or(boot.CPU, boot.Asked.CPU),
		Mitigations: cmp.Or(boot.Asked.Mitigations, boot.Mitigations), Emulated: boot.Emulated,
	}
	if c.NextHopDown {
		row.NextHop = "down"
	}
	if cores := cmp.Or(c.Cores, boot.Cores); cores > 0 {
		row.Cores = &cores
	}
	row.Status, row.Reason = o.status()
	row.Sampled = o.fitted() > 0 || slices.ContainsFunc(r.Tables, func(t Table) bool { return t.Name == c.Table && r.IsSample(t) })
	r.describeMitigations(&row, c.Boot)
	if c.FrameSize > 0 {
		row.FrameSize, row.ForwardedBy = &c.FrameSize, o.forwardedBy()
		row.TesterFloor, row.TesterCeiling = boot.testerLimits()
	}
	if c.FrameSize > 0 && strings.HasPrefix(c.Path, "xdp") && boot.Driver == "veth" {
		row.Caveat = "XDP can read slower than the kernel on veth, which converts each frame for XDP and back; " +
			"a NIC does not. Compare what the table costs on each path instead."
	}

	for _, t := range o.trials {
		if t.Installed != nil {
			row.Routes, row.XDPMode = new(t.Installed.Routes[routes.Family(c.Family)]), t.Installed.XDPMode
		}
		if t.CheckedAddresses > 0 {
			row.CheckedAddresses = &t.CheckedAddresses
		}
		if t.Measured() {
			row.Rounds++
		}
		if t.Frames != nil {
			row.Timestamps = cmp.Or(string(t.Frames.Timestamps), row.Timestamps)
		}
		for _, finding := range t.Findings {
			if !slices.Contains(row.Findings, finding) {
				row.Findings = append(row.Findings, finding)
			}
		}
	}
	if c.Path == profiles.External {
		row.Caveat = externalCaveat(row.CheckedAddresses)
	}
	if describe := measures[c.Measure].describe; describe != nil {
		describe(o, &row)
	}
	return row
}

func externalCaveat(checked *int) string {
	if checked == nil {
		return "The routes of an external router cannot be read, and no frames told them from a default route: it may not hold this table."
	}
	return fmt.Sprintf("The routes of an external router cannot be read. %d addresses were forwarded or dropped as this table says; no more was checked.", *checked)
}

func (b Boot) testerLimits() (floor *int64, ceiling *float64) {
	if b.Calibration == nil {
		return nil, nil
	}
	if ns, ok := b.Calibration.Floor.Quantile(0.5); ok {
		floor = &ns
	}
	return floor, new(math.Round(b.Calibration.Ceiling))
}
