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
	for _, other := range o.all {
		if want.FrameSize = other.cell.FrameSize; place(other.cell) == want && (frames == nil || want.FrameSize < frames.cell.FrameSize) {
			frames = other
		}
	}
	return frames
}

// shareOfLatency turns a row of a median lookup into its share of the median
// frame, round by round.
func shareOfLatency(o *outcome, row *Row) {
	frames := o.framesBeside()
	lookups := row.sample
	row.withhold()
	row.Baseline = frames.cell.Name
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
	row.sample = lookups.Combine(frames.sample(latencyMeasure.metrics[0]), func(lookup, frame float64) float64 { return 100 * lookup / frame })
	row.estimate()
	if row.Method != string(kmod.Module) {
		row.Caveat = "The BPF helper also checks the port and the MTU, so this is more than the lookup's own share."
	}
}
