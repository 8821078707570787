package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/result"
)

// addAlgorithms says what each takes to build, and which is fastest.
func (p *page) addAlgorithms(run *result.Run, rows, lookups []result.Row) {
	builds := &section{Title: "What each algorithm takes to build", Columns: []string{"seconds", "MiB"}}
	fastest := &section{Title: "The fastest algorithm", Columns: []string{"fastest", "against fib", "ahead of"}}
	if lookups[0].Emulated {
		builds.Title, fastest.Title = builds.Title+" (emulated)", fastest.Title+" (emulated)"
	}
	p.Sections = append(p.Sections, builds, fastest)

	cells := map[string]result.Cell{}
	for _, c := range run.Cells {
		cells[c.Name] = c
	}
	var order []result.Cell
	rivals, built := map[result.Cell][]contender{}, map[result.Cell]bool{}
	for i, rounds := range run.ByRound(lookups) {
		row, c := lookups[i], cells[lookups[i].Cell]
		if row.Value == nil {
			continue
		}
		if table := (result.Cell{Boot: c.Boot, Table: c.Table, Family: c.Family, Variant: c.Variant, LookupCell: result.LookupCell{Algorithm: c.Algorithm}}); !built[table] {
			built[table] = true
			p.addBuild(builds, run, c, tableHeading(rows, row), row)
		}
		c.Name, c.Algorithm = "", ""
		if rivals[c] == nil {
			order = append(order, c)
		}
		rivals[c] = append(rivals[c], contender{row, rounds})
	}
	for _, c := range order {
		slices.SortStableFunc(rivals[c], func(a, b contender) int { return cmp.Compare(*a.Value, *b.Value) })
		row := rivals[c][0].Row
		heading := workloadOf(row)
		if c.LookupCPUs > 1 {
			heading += fmt.Sprintf(", %d CPUs", c.LookupCPUs)
		}
		row.Findings = nil
		p.addUnder(fastest, heading, row.Table, row, row.Algorithm, overFIB(rivals[c]), lead(rivals[c]))
	}
}

func (p *page) addBuild(s *section, run *result.Run, c result.Cell, table string, row result.Row) {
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

type contender struct {
	result.Row
	rounds map[int]float64
}

func overFIB(ranking []contender) string {
	i := slices.IndexFunc(ranking, func(c contender) bool { return c.Algorithm == result.FIB })
	if i < 0 || *ranking[0].Value <= 0 {
		return absent
	}
	return fmt.Sprintf("%.1fx", *ranking[i].Value / *ranking[0].Value)
}

// lead compares the first of a ranking with the second, round by round.
func lead(ranking []contender) string {
	if len(ranking) == 1 {
		return absent
	}
	first, second := ranking[0], ranking[1]
	won := 0
	for round, ns := range first.rounds {
		if ns < second.rounds[round] {
			won++
		}
	}
	return fmt.Sprintf("%s, in %d of %d rounds", second.Algorithm, won, len(first.rounds))
}
