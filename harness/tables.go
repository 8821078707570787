package harness

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/profiles"
)

// A table is the routes that a run installs from one source.
type table struct {
	result.Table
	routes  *routes.Table
	matcher func() *routes.Matcher // built on first use

	// Samples of it that fit a device which it overflows, by device and path.
	fitting  map[[2]string]*table
	overflow string // in such a sample, the device's words
}

// openTables reads the profile's tables, with replacement in place of the
// largest, and writes back to the profile which those were.
func openTables(p *profiles.Profile, replacement string) ([]*table, error) {
	specs := slices.Clone(p.Tables)
	sources := make([]*routes.Table, len(specs))
	stats := make([]routes.Stats, len(specs))
	open := func(i int) (err error) {
		sources[i], stats[i], err = routes.Open(specs[i], uint64(p.Seed))
		return err
	}

	largest := 0
	if replacement == "" || len(specs) > 1 {
		for i := range specs {
			if err := open(i); err != nil {
				return nil, err
			}
			if size(sources[i]) > size(sources[largest]) {
				largest = i
			}
		}
	}
	if replacement != "" {
		if i := slices.Index(specs, replacement); i >= 0 && i != largest {
			return nil, fmt.Errorf("%s is in the profile already; to measure it alone, set tables to it", replacement)
		}
		specs[largest] = replacement
		if err := open(largest); err != nil {
			return nil, err
		}
	}

	p.Tables = specs
	tables := make([]*table, len(specs))
	for i, spec := range specs {
		tables[i] = newTable(tableName(spec, specs), sources[i], p)
		tables[i].Notes = stats[i].Notes
		if size(tables[i].routes) == 0 {
			return nil, fmt.Errorf("%s has no route to measure in families %v%s; choose another table or other families",
				spec, p.Families, strings.Join(append([]string{""}, tables[i].LeftOut...), "; left out: "))
		}
	}
	return tables, nil
}

func newTable(name string, source *routes.Table, p *profiles.Profile) *table {
	var families []routes.Family
	for _, f := range p.Families {
		families = append(families, routes.Family(f))
	}
	kept, leftOut := source.Only(families...).Routable()
	whole := size(kept)
	if p.Sample > 0 {
		kept = kept.Sample(p.Sample, uint64(p.Seed))
	}
	t := tableOf(name, kept)
	t.Source = whole
	for _, l := range leftOut {
		t.LeftOut = append(t.LeftOut, fmt.Sprintf("%d, such as %s: %s", l.Count, l.Example, l.Reason))
	}
	return t
}

func tableOf(name string, r *routes.Table) *table {
	return &table{
		Table:   result.Table{Name: name, Checksum: r.Checksum(), IPv4: r.Len(routes.IPv4), IPv6: r.Len(routes.IPv6)},
		routes:  r,
		matcher: sync.OnceValue(func() *routes.Matcher { return routes.NewMatcher(r) }),
		fitting: map[[2]string]*table{},
	}
}

// tableName drops a file's directory, unless that tells it from another.
func tableName(spec string, all []string) string {
	if spec == "-" {
		return "stdin"
	}
	name := filepath.Base(spec)
	if strings.HasPrefix(spec, "synthetic:") ||
		slices.ContainsFunc(all, func(other string) bool { return other != spec && filepath.Base(other) == name }) {
		return spec
	}
	return name
}

func size(t *routes.Table) int { return t.Len(routes.IPv4) + t.Len(routes.IPv6) }
