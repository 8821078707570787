package report

import (
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

// addBuilds says what each algorithm takes to build.
func (p *page) addBuilds(run *result.Run, rows, lookups []rows.Row) {
	s := p.plainSection("What each algorithm takes to build", lookups[0].Emulated, "seconds", "MiB")
	cells, built := cellsByName(run), map[result.Cell]bool{}
	for _, row := range lookups {
		c := cells[row.Cell]
		table := result.Cell{Boot: c.Boot, Table: c.Table, Family: c.Family, Variant: c.Variant, LookupCell: result.LookupCell{Algorithm: c.Algorithm}}
		if row.Value != nil && !built[table] {
			built[table] = true
			p.addBuild(s, run, c, tableHeading(rows, row), row)
		}
	}
}

func (p *page) plainSection(title string, emulated bool, columns ...string) *section {
	if emulated {
		title += " (emulated)"
	}
	p.Sections = append(p.Sections, &section{Title: title, Columns: columns})
	return p.Sections[len(p.Sections)-1]
}

func cellsByName(run *result.Run) map[string]result.Cell {
	cells := map[string]result.Cell{}
	for _, c := range run.Cells {
		cells[c.Name] = c
	}
	return cells
}

func (p *page) addBuild(s *section, run *result.Run, c result.Cell, table string, row rows.Row) {
	seconds, memory := absent, absent
	if row.BuildSeconds != nil {
		seconds = fmt.Sprintf("%.3f", *row.BuildSeconds)
	}
	if row.MemoryBytes != nil {
		memory = english.Sprintf("%.2f", float64(*row.MemoryBytes)/(1<<20))
	}
	row.Findings = nil
	if row.Algorithm == result.FIB && row.BuildSeconds != nil {
		row.Caveat = "The build time of fib is that of installing the whole table through netlink, all families together."
	}
	heading := append([]string{fmt.Sprintf("IPv%d", row.Family), table}, c.Words()...)
	if b := run.Boots[c.Boot]; len(run.Boots) > 1 {
		heading = append(heading, b.Device, b.Asked.String())
	}
	p.addBare(s, joined(heading...), row.Algorithm, row, seconds, memory)
}
