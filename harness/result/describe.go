package result

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/fwdbench/fwdbench/offload/routes"
)

// describe fills in all that the rows of a cell share.
func (r *Run) describe(o *outcome) Row {
	c, boot := o.cell, r.Boots[o.cell.Boot]
	row := Row{
		Cell: c.Name, Path: c.Path, Family: c.Family, Table: c.Table,
		Destinations: c.Destinations, WorkingSet: c.WorkingSet, Findings: []string{},

		Started: r.Started.Format(time.RFC3339),
		Device:  boot.Device, Host: boot.Host, Bed: boot.Bed, Driver: boot.Driver, Firmware: boot.Firmware,
		Kernel: cmp.Or(boot.Kernel, boot.Asked.Kernel), CPU: cmp.Or(boot.CPU, boot.Asked.CPU),
		Mitigations: cmp.Or(boot.Asked.Mitigations, boot.Mitigations), Emulated: boot.Emulated,
	}
	if boot.Cores > 0 {
		row.Cores = &boot.Cores
	}
	row.Status, row.Reason = o.status()
	r.describeMitigations(&row, c.Boot)
	if c.Measure == Latency {
		row.FrameSize, row.Load, row.ForwardedBy = &c.FrameSize, new(0), o.forwardedBy()
		row.TesterFloor, row.TesterCeiling = boot.testerLimits()
	} else {
		row.Algorithm = "fib"
	}
	if strings.HasPrefix(c.Path, "xdp") && boot.Driver == "veth" {
		row.Caveat = "XDP can read slower than the kernel on veth, which converts each frame for XDP and back; " +
			"a NIC does not. Compare what the table costs on each path instead."
	}

	for _, t := range o.trials {
		if t.Installed != nil {
			row.Routes = new(t.Installed.Routes[routes.Family(c.Family)])
		}
		if t.Frames != nil {
			row.Rounds++
			row.Timestamps = cmp.Or(string(t.Frames.Timestamps), row.Timestamps)
		}
		if t.Lookups != nil {
			row.Rounds++
			row.Method = string(t.Lookups.Method)
		}
		for _, finding := range t.Findings {
			if !slices.Contains(row.Findings, finding) {
				row.Findings = append(row.Findings, finding)
			}
		}
	}
	return row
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
