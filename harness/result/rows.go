package result

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/fwdbench/fwdbench/offload/routes"
)

// Rows derives the run's figures, one row for each cell and metric.
//
// A path is compared with the kernel path on the same table. The kernel path and
// the lookup are compared with themselves on the smallest table. The metric
// table_cost is that second comparison of the median latency, for every path.
func (r *Run) Rows() []Row {
	byName := map[string]*outcome{}
	for _, c := range r.Cells {
		byName[c.Name] = &outcome{cell: c}
	}
	for _, t := range r.Trials {
		byName[t.Cell].trials = append(byName[t.Cell].trials, t)
	}

	rows := []Row{}
	for _, c := range r.Cells {
		o := byName[c.Name]
		onKernel := byName[r.find(c, func(other Cell) bool { return other.Table == c.Table && other.Path == "kernel" })]
		smallest := r.smallestTable(c.Family)
		onSmallest := byName[r.find(c, func(other Cell) bool { return other.Table == smallest && other.Path == c.Path })]

		baseline := onKernel
		if c.Path == "kernel" || c.Measure == Lookup {
			baseline = onSmallest
		}
		for _, m := range metrics[c.Measure] {
			rows = append(rows, r.row(o, m, baseline))
		}
		if c.Measure == Latency && onSmallest != nil {
			rows = append(rows, tableCost(r.row(o, medianLatency, onSmallest), onSmallest))
		}
	}
	return rows
}

// find names the other cell that differs from c in nothing but table or path,
// and that match accepts.
func (r *Run) find(c Cell, match func(Cell) bool) string {
	for _, other := range r.Cells {
		if other != c && match(other) && other.Boot == c.Boot && other.Measure == c.Measure &&
			other.Family == c.Family && other.Destinations == c.Destinations && other.FrameSize == c.FrameSize {
			return other.Name
		}
	}
	return ""
}

// smallestTable names the table with the fewest routes of the family, but some.
func (r *Run) smallestTable(family int) string {
	name, fewest := "", 0
	for _, t := range r.Tables {
		n := t.IPv4
		if family == 6 {
			n = t.IPv6
		}
		if n > 0 && (name == "" || n < fewest) {
			name, fewest = t.Name, n
		}
	}
	return name
}

func (r *Run) row(o *outcome, m metric, baseline *outcome) Row {
	row := r.describe(o)
	row.Metric, row.Unit = m.name, m.unit
	if row.Status != OK {
		return row
	}
	rounds := o.series(m)
	if rounds == nil {
		row.Reason = "too few samples in a round for this figure; raise probes"
		return row
	}
	e := m.summarize(rounds)
	if m.unit == "%" {
		e = e.within(0, 100)
	}
	row.Value, row.Low, row.High = e.value, e.low, e.high

	if baseline != nil {
		d := m.summarize(rounds.minus(baseline.series(m)))
		if d.value != nil {
			row.Baseline, row.Delta, row.DeltaLow, row.DeltaHigh = baseline.cell.Name, d.value, d.low, d.high
		}
	}
	return row
}

// tableCost makes the difference in a row its value.
func tableCost(row Row, baseline *outcome) Row {
	row.Metric = "table_cost"
	row.Value, row.Low, row.High = row.Delta, row.DeltaLow, row.DeltaHigh
	row.Baseline, row.Caveat = baseline.cell.Name, ""
	if status, reason := baseline.status(); row.Status == OK && status != OK {
		row.Status, row.Reason = status, fmt.Sprintf("on %s: %s", baseline.cell.Table, reason)
	}
	return row
}

// describe fills in all that the rows of a cell share.
func (r *Run) describe(o *outcome) Row {
	c, boot := o.cell, r.Boots[o.cell.Boot]
	row := Row{
		Cell: c.Name, Path: c.Path, Family: c.Family, Table: c.Table,
		Destinations: c.Destinations, WorkingSet: c.WorkingSet, Findings: []string{},

		Started: r.Started.Format(time.RFC3339),
		Device:  boot.Device, Host: boot.Host, Bed: boot.Bed, Driver: boot.Driver, Firmware: boot.Firmware,
		Kernel: boot.Kernel, CPU: boot.CPU, Mitigations: boot.Mitigations, Cores: boot.Cores, Emulated: boot.Emulated,
	}
	row.Status, row.Reason = o.status()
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
