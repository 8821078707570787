package result

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/kmod"
)

const (
	// FIB is the algorithm of the kernel's own tables.
	FIB = "fib"
	// RouteOutput is the IPv6 function that may be timed in place of the table lookup.
	RouteOutput = "ip6_route_output"
)

// LookupCell holds the dimensions that only a lookup has.
type LookupCell struct {
	Algorithm   string `json:"algorithm,omitempty"`
	RouteOutput bool   `json:"ip6_route_output,omitempty"`
	LookupCPUs  int    `json:"lookup_cpus,omitempty"` // that look up at once
}

// LookupTrial holds what only a trial of lookups has.
type LookupTrial struct {
	Lookups *kmod.Samples `json:"lookups,omitempty"`
	// LookupNanos is the sum of all batches, where Thin has left only some.
	LookupNanos  int64        `json:"lookup_nanos,omitempty"`
	LookupTable  *LookupTable `json:"lookup_table,omitempty"`
	MethodReason string       `json:"method_reason,omitempty"` // why BPF stood in for the module
	// Dependent holds the same lookups again, each waiting for the answer before it.
	Dependent *LookupTrial `json:"dependent,omitempty"`
}

// A LookupTable describes what was searched. What is not known is zero.
type LookupTable struct {
	BuildTime time.Duration `json:"build_ns,omitempty"`
	Bytes     int64         `json:"bytes,omitempty"`
	Depth     *kmod.Depth   `json:"depth,omitempty"`
}

// LookupRow holds the fields that only the rows of a lookup have.
type LookupRow struct {
	Method       string `json:"method"`
	MethodReason string `json:"method_reason"` // why BPF stood in for the module
	Algorithm    string `json:"algorithm"`
	Function     string `json:"function"` // of the kernel's, that was timed
	LookupCPUs   *int   `json:"lookup_cpus"`
	Batch        *int   `json:"batch"`

	BuildSeconds *float64 `json:"build_seconds"`
	MemoryBytes  *int64   `json:"memory_bytes"`
	DepthMean    *float64 `json:"depth_mean"`
	DepthMax     *int     `json:"depth_max"`
}

// Bare reports whether the algorithm's search was timed with nothing around it.
// Only the module times fib so, and it times no other algorithm.
func (r LookupRow) Bare() bool { return r.Method == string(kmod.BPF) && r.Algorithm != FIB }

// SameEntry reports whether two lookups were called alike, so that they may be compared.
func (r LookupRow) SameEntry(other LookupRow) bool {
	return r.Method == other.Method && r.Bare() == other.Bare()
}

var lookupMeasure = measure{
	metrics: []metric{
		{Metric: analysis.LookupP50, of: medianLookup},
		{Metric: analysis.LookupP95, of: ofLookups(func(d Distribution) float64 { return d.P95 })},
		{
			Metric: analysis.LookupCycles, applies: hasCycles,
			of: ofLookups(func(d Distribution) float64 { return d.P50 * d.CyclesPerNano }),
		},
		{
			Metric: analysis.LookupRate, applies: isTimed,
			of: ofLookups(func(d Distribution) float64 { return d.Rate }),
		},
		{
			Metric: analysis.LookupShare, of: medianLookup,
			applies: func(o *outcome) bool { return o.framesBeside() != nil }, amend: shareOfLatency,
		},
		{Metric: analysis.LookupLatency, of: lookupLatency, applies: hasLatency},
		{
			Metric: analysis.LookupLatencyShare, of: lookupLatency,
			applies: func(o *outcome) bool { return hasLatency(o) && o.framesBeside() != nil }, amend: shareOfLatency,
		},
	},
	holds:    func(t Trial) bool { return t.hasBatches() && (t.Dependent == nil || t.Dependent.hasBatches()) },
	describe: describeLookup,
	baseline: func(c *Cell) {
		switch {
		case c.Algorithm != "" && c.Algorithm != FIB:
			c.Algorithm = FIB
		case c.LookupCPUs > 1:
			c.LookupCPUs = 1
		}
	},
}

func (t LookupTrial) hasBatches() bool {
	return t.Lookups != nil && len(t.Lookups.Nanos) > 0 && t.Lookups.Batch > 0
}

func ofLookups(figure func(Distribution) float64) func(Trial) (float64, bool) {
	return func(t Trial) (float64, bool) { return figure(distributionOf(t)), true }
}

// medianLookup is the time of one lookup in the middle batch, less the timer's own.
var medianLookup = ofLookups(func(d Distribution) float64 { return d.P50 })

// lookupLatency is medianLookup of the lookups that each waited for the one before.
func lookupLatency(t Trial) (float64, bool) {
	if t.Dependent == nil {
		return 0, false
	}
	return medianLookup(Trial{LookupTrial: *t.Dependent})
}

// hasLatency is false of counts, and of a run that was begun without dependent lookups.
func hasLatency(o *outcome) bool {
	return slices.ContainsFunc(o.trials, func(t Trial) bool { return t.Dependent != nil }) &&
		!slices.ContainsFunc(o.trials, func(t Trial) bool { return t.Lookups != nil && t.Dependent == nil })
}

func isTimed(o *outcome) bool { return !o.run.Boots[o.cell.Boot].Counted }

func hasCycles(o *outcome) bool {
	return isTimed(o) && len(o.trials) > 0 && o.trials[0].Lookups != nil && o.trials[0].Lookups.CyclesPerNano > 0
}

func describeLookup(o *outcome, row *Row) {
	row.Algorithm, row.LookupCPUs = cmp.Or(o.cell.Algorithm, FIB), new(max(o.cell.LookupCPUs, 1))
	for _, t := range o.trials {
		if t.Lookups != nil {
			row.Method, row.MethodReason, row.Batch = string(t.Lookups.Method), t.MethodReason, new(t.Lookups.Batch)
			describeLookupTable(o, t, row)
		}
	}
	switch {
	case o.cell.RouteOutput:
		row.Function = RouteOutput
	case row.Algorithm != FIB:
	case row.Method == string(kmod.BPF), row.Method == string(kmod.Common):
		row.Function = "bpf_fib_lookup"
	case row.Method == string(kmod.Module):
		row.Function = map[int]string{4: "fib_lookup", 6: "fib6_lookup"}[row.Family]
	}
	if row.Bare() && slices.Contains(o.run.Profile.Algorithms, FIB) {
		row.settle = notAgainstFIB(o)
	}
	if other := o.otherMethod(row.Method); other != "" && row.Status == OK {
		row.Status = Invalid
		row.Reason = fmt.Sprintf("this kernel's lookups were timed partly by %s and partly by %s, which time different things; "+
			"set lookup_method and run again", row.Method, other)
	}
}

// notAgainstFIB takes back the judgment of a bare search against the whole helper.
// A run from before dependent lookups keeps the difference that it has always given.
func notAgainstFIB(o *outcome) func(*Row) {
	return func(row *Row) {
		if row.Verdict = ""; hasLatency(o) {
			row.Baseline, row.Delta, row.DeltaLow, row.DeltaHigh = "", nil, nil, nil
		}
	}
}

func describeLookupTable(o *outcome, t Trial, row *Row) {
	table := t.LookupTable
	if table == nil {
		return
	}
	took := table.BuildTime
	if row.Algorithm == FIB && t.Installed != nil {
		took = t.Installed.Took
	}
	if took > 0 && isTimed(o) {
		row.BuildSeconds = finite(took.Seconds())
	}
	if table.Bytes > 0 {
		row.MemoryBytes = &table.Bytes
	}
	if table.Depth != nil {
		row.DepthMean, row.DepthMax = finite(table.Depth.Mean), &table.Depth.Max
	}
}

// TableBytes returns the memory of the table that a cell's lookups or frames searched, or 0.
func (r *Run) TableBytes(cell string) int64 {
	for _, t := range r.Trials {
		switch {
		case t.Cell != cell:
		case t.LookupTable != nil:
			return t.LookupTable.Bytes
		case t.Lookups == nil && t.Installed != nil:
			return t.Installed.Bytes
		}
	}
	return 0
}

// otherMethod looks among the cells that this one can be compared with. A module
// may become loadable between two boots, or before a run is resumed.
func (o *outcome) otherMethod(method string) string {
	own := o.run.Boots[o.cell.Boot]
	for _, t := range o.run.Trials {
		if t.Lookups == nil || string(t.Lookups.Method) == method {
			continue
		}
		for _, c := range o.run.Cells {
			if boot := &o.run.Boots[c.Boot]; c.Name == t.Cell && boot.Device == own.Device && boot.Asked.Kernel == own.Asked.Kernel {
				return string(t.Lookups.Method)
			}
		}
	}
	return ""
}
