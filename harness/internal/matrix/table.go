package matrix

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

// A Table is the routes that a run installs from one source.
type Table struct {
	result.Table
	Routes  *routes.Table
	Matcher func() *routes.Matcher // the reference match, built on first use
	// Overflow is set in a sample that stands in for a table too large for a
	// device. It holds the device's words.
	Overflow string
	// Fitting holds such samples of this table, by device and path.
	Fitting map[[2]string]*Table
}

// Len counts the routes of both families.
func (t *Table) Len() int { return t.IPv4 + t.IPv6 }

// OpenTables reads the profile's tables, with replacement in place of the
// largest, and writes back to the profile which those were.
func OpenTables(p *profiles.Profile, replacement string) ([]*Table, error) {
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
	tables := make([]*Table, len(specs))
	for i, spec := range specs {
		tables[i] = SelectRoutes(tableName(spec, specs), sources[i], p)
		tables[i].Notes = stats[i].Notes
		if tables[i].Len() == 0 {
			return nil, fmt.Errorf("%s has no route to measure in families %v%s; choose another table or other families",
				spec, p.Families, strings.Join(append([]string{""}, tables[i].LeftOut...), "; left out: "))
		}
	}
	return tables, nil
}

// SelectRoutes makes a table of the routes of source that the profile measures.
func SelectRoutes(name string, source *routes.Table, p *profiles.Profile) *Table {
	var families []routes.Family
	for _, f := range p.Families {
		families = append(families, routes.Family(f))
	}
	kept, leftOut := source.Only(families...).Routable()
	whole := size(kept)
	if p.Sample > 0 {
		kept = kept.Sample(p.Sample, uint64(p.Seed))
	}
	t := NewTable(name, kept)
	t.Source = whole
	for _, l := range leftOut {
		t.LeftOut = append(t.LeftOut, fmt.Sprintf("%d, such as %s: %s", l.Count, l.Example, l.Reason))
	}
	return t
}

// NewTable makes a table of all those routes.
func NewTable(name string, r *routes.Table) *Table {
	return &Table{
		Table:   result.Table{Name: name, Checksum: r.Checksum(), IPv4: r.Len(routes.IPv4), IPv6: r.Len(routes.IPv6)},
		Routes:  r,
		Matcher: sync.OnceValue(func() *routes.Matcher { return routes.NewMatcher(r) }),
		Fitting: map[[2]string]*Table{},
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
