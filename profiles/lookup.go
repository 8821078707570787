package profiles

import (
	"errors"
	"slices"
)

// Lookup holds the keys that say how lookups are timed.
type Lookup struct {
	Lookups       int      `json:"lookups"`           // in each trial, on each CPU
	Algorithms    []string `json:"algorithms"`        // "fib" is the kernel's own
	LookupMethod  string   `json:"lookup_method"`     // "module", "bpf", or "auto" for the module in our own guests and BPF elsewhere
	LookupBatch   int      `json:"lookup_batch"`      // lookups between two reads of the clock
	LookupCPUs    []int    `json:"lookup_cpus"`       // how many look up at once
	IPv6Functions []string `json:"ipv6_function"`     // "fib6_lookup" or "ip6_route_output"
	LookupMemory  int      `json:"lookup_memory_mib"` // an algorithm's cap; 0 for the default
}

// ComparesAlgorithms reports whether there are any beside the kernel's own.
// They run under BPF, and so then must the kernel's.
func (l Lookup) ComparesAlgorithms() bool {
	return slices.ContainsFunc(l.Algorithms, func(a string) bool { return a != "fib" })
}

func defaultLookup() Lookup {
	return Lookup{
		Lookups: 50_000, Algorithms: []string{"fib"}, LookupMethod: "auto", LookupBatch: 256,
		LookupCPUs: []int{1}, IPv6Functions: []string{"fib6_lookup"},
	}
}

func lookupSchema(l *Lookup) map[string]setter {
	// Keys are set in alphabetical order, so the algorithms are known by now.
	method := func(s string) (string, error) {
		method, err := oneOf("auto", "module", "bpf")(s)
		if method == "module" && l.ComparesAlgorithms() {
			err = errors.New("the module times only fib, and its figures cannot be compared with BPF's; use bpf, or set algorithms to fib")
		}
		return method, err
	}
	return map[string]setter{
		"lookups":           single(&l.Lookups, between(1000, 10_000_000)),
		"algorithms":        list(&l.Algorithms, oneOf("fib", "lpm-trie", "bsearch", "dir-24-8")),
		"lookup_method":     single(&l.LookupMethod, method),
		"lookup_batch":      single(&l.LookupBatch, between(1, 1024)),
		"lookup_cpus":       list(&l.LookupCPUs, between(1, 1024)),
		"ipv6_function":     list(&l.IPv6Functions, oneOf("fib6_lookup", "ip6_route_output")),
		"lookup_memory_mib": single(&l.LookupMemory, between(0, 1<<20)),
	}
}
