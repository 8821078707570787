package result

import (
	"time"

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
