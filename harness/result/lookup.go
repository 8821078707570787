package result

import (
	"time"
)

const (
	// FIB is the algorithm of the kernel's own tables.
	FIB = "fib"
	// RouteOutput is the IPv6 function that may be timed in place of the table lookup.
	RouteOutput = "ip6_route_output"
)

// The methods of timing lookups.
const (
	ModuleMethod = "module"
	BPFMethod    = "bpf"
	CommonMethod = "bpf-common" // any algorithm in the place of the table lookup of bpf_fib_lookup
)

// LookupCell holds the dimensions that only a lookup has.
type LookupCell struct {
	Algorithm   string `json:"algorithm,omitempty"`
	RouteOutput bool   `json:"ip6_route_output,omitempty"`
	LookupCPUs  int    `json:"lookup_cpus,omitempty"` // that look up at once
}

// LookupTrial holds what only a trial of lookups has.
type LookupTrial struct {
	Lookups *Lookups `json:"lookups,omitempty"`
	// LookupNanos is the sum of all batches, where Thin has left only some.
	LookupNanos  int64        `json:"lookup_nanos,omitempty"`
	LookupTable  *LookupTable `json:"lookup_table,omitempty"`
	MethodReason string       `json:"method_reason,omitempty"` // why BPF stood in for the module
	// Dependent holds the same lookups again, each waiting for the answer before it.
	Dependent *LookupTrial `json:"dependent,omitempty"`
}

// Lookups are raw timings: one of batch i took (Nanos[i] - Overhead) / Batch
// nanoseconds. The fields are those of kmod.Samples.
type Lookups struct {
	Method        string  `json:"method"`
	CPUs          []int   `json:"cpus"`
	Batch         int     `json:"batch"`
	Nanos         []int64 `json:"nanos"`
	Overhead      int64   `json:"overhead"`
	CyclesPerNano float64 `json:"cycles_per_ns,omitempty"`
	Hits          int     `json:"hits"`
	Misses        int     `json:"misses"`
}

// A LookupTable describes what was searched. What is not known is zero.
type LookupTable struct {
	BuildTime time.Duration `json:"build_ns,omitempty"`
	Bytes     int64         `json:"bytes,omitempty"`
	Depth     *Depth        `json:"depth,omitempty"`
}

// Depth says how many nodes lie above the prefixes of the kernel's main table.
type Depth struct {
	Mean float64 `json:"mean"`
	Max  int     `json:"max"`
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
