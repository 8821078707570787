package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/result"
)

// A bootName is what tells a boot from the others of its run. The last thing
// that varies labels the lines, so that those to be compared stand together.
type bootName struct{ heading, label string }

// nameBoots returns the name of each cell's boot.
func nameBoots(run *result.Run) map[string]bootName {
	parts := make([][]string, len(run.Boots))
	for _, dimension := range []func(result.Boot) string{
		func(b result.Boot) string { return b.Device },
		func(b result.Boot) string { return b.Asked.Kernel },
		func(b result.Boot) string { return b.Asked.CPU },
		func(b result.Boot) string { return b.Asked.Mitigations },
	} {
		if slices.ContainsFunc(run.Boots, func(b result.Boot) bool { return dimension(b) != dimension(run.Boots[0]) }) {
			for i, b := range run.Boots {
				parts[i] = append(parts[i], cmp.Or(dimension(b), "as it is"))
			}
		}
	}
	names := map[string]bootName{}
	for _, c := range run.Cells {
		if p := slices.Concat(parts[c.Boot], setting(run, c)); len(p) > 0 {
			names[c.Name] = bootName{joined(p[:len(p)-1]...), p[len(p)-1]}
		}
	}
	return names
}

// setting names a cell's working set and variant of router, where the profile has others.
func setting(run *result.Run, c result.Cell) (parts []string) {
	p := run.Profile
	if len(p.WorkingSets) > 1 && c.WorkingSetLimit > 0 {
		parts = append(parts, english.Sprintf("working set %d", c.WorkingSetLimit))
	}
	if words := c.Words(); words != nil || len(p.FIBRules) > 1 || len(p.IgnoreLinkdown) > 1 || len(p.NextHops) > 1 {
		parts = append(parts, cmp.Or(strings.Join(words, " + "), "plain"))
	}
	return parts
}

func describeBoot(b result.Boot) string {
	if b.Kernel == "" { // it never booted, or is someone else's
		return joined(b.Bed+" bed", b.Asked.String())
	}
	ports := ""
	if b.Driver != "" {
		ports = b.Driver + " ports"
	}
	return joined(b.Bed+" bed", ports, b.CPU, "Linux "+b.Kernel,
		"mitigations: "+cmp.Or(b.Asked.Mitigations, b.Mitigations))
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), ", ")
}
