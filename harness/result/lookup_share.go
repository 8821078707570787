package result

import "github.com/fwdbench/fwdbench/kmod"

// framesBeside returns the kernel path's latency with the same boot, router and
// destinations, at the smallest frame size. It is nil unless the cell times the
// lookup that those frames take.
func (o *outcome) framesBeside() *outcome {
	if c := o.cell; c.Algorithm != FIB || c.RouteOutput || c.LookupCPUs > 1 {
		return nil
	}
	want := place(o.cell)
	want.Measure, want.Path, want.LookupCell = Latency, "kernel", LookupCell{}

	var frames *outcome
	for _, c := range o.run.Cells {
		if want.FrameSize = c.FrameSize; place(c) == want && (frames == nil || c.FrameSize < frames.cell.FrameSize) {
			frames = &outcome{run: o.run, cell: c}
		}
	}
	for _, t := range o.run.Trials {
		if frames != nil && t.Cell == frames.cell.Name {
			frames.trials = append(frames.trials, t)
		}
	}
	return frames
}

// shareOfLatency turns a row of the median lookup into its share of the median
// frame, round by round.
func shareOfLatency(o *outcome, row *Row) {
	frames := o.framesBeside()
	row.Baseline, row.Value, row.Low, row.High = frames.cell.Name, nil, nil, nil
	row.Delta, row.DeltaLow, row.DeltaHigh = nil, nil, nil
	if row.Status != OK {
		return
	}
	if status, reason := frames.status(); status != OK {
		row.Status, row.Reason = status, "the kernel path's latency: "+reason
		return
	}
	if !o.sameRoutes(frames) {
		row.Status, row.Reason = Unsupported, "the frames were measured on another sample of the table"
		return
	}
	latencies, shares := frames.series(latencyMeasure.metrics[0]), series{}
	for round, lookup := range o.series(metric{of: medianLookup}) {
		if latency := latencies[round]; latency > 0 {
			shares[round] = 100 * lookup / latency
		}
	}
	e := shares.median()
	row.Value, row.Low, row.High = e.value, e.low, e.high
	if row.Method == string(kmod.BPF) {
		row.Caveat = "The BPF helper also checks the port and finds the neighbour, so this is more than the lookup's own share."
	}
}
