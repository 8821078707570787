// Package report shows a run to a person, on a terminal or as a web page.
// Both print one page, whose figures are those of the run's rows.
package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

type page struct {
	Title    string
	Setting  string
	Warnings []string // about every figure
	Sections []*section
	Notes    []string // numbered from 1; lines refer to them

	boots map[string]bootName // by cell
}

type section struct {
	Title   string
	Columns []string
	Lines   []line
	Block   string // preformatted, such as a histogram; it follows the lines
}

// A line is a heading if it has a label alone.
type line struct {
	Label   string
	Figures []string
	Verdict string // in place of the figures, where there are none
	Notes   []int
	Median  *float64
}

func newPage(run *result.Run) *page {
	p := &page{Title: "fwdbench " + run.Profile.Name, Setting: describeBoot(run.Boots[0]), boots: nameBoots(run)}
	if n := len(run.Boots); n > 1 {
		what := "boots"
		if len(run.Profile.Boots) == 1 {
			what = "devices"
		}
		p.Setting = fmt.Sprintf("%d %s, %s bed", n, what, run.Boots[0].Bed)
	}
	rows := rows.Of(run)
	p.addWarnings(run, rows)
	p.addLatency(rows)
	p.addTableCosts(rows)
	p.addLookups(run, rows)
	p.addThroughput(rows)
	p.addChurn(rows)
	p.addInstalls(rows)
	p.addSetupCosts(rows)
	p.addMitigationCosts(rows)
	return p
}

// section returns the section of that title, which it starts if need be.
func (p *page) section(title string, s scale, emulated bool, columns ...string) *section {
	title += ", in " + s.unit
	if emulated {
		title += " (emulated)"
	}
	i := slices.IndexFunc(p.Sections, func(s *section) bool { return s.Title == title })
	if i < 0 {
		i, p.Sections = len(p.Sections), append(p.Sections, &section{Title: title, Columns: columns})
	}
	return p.Sections[i]
}

// add puts a row's line under its heading, after the others there.
func (p *page) add(s *section, heading, label string, row rows.Row, figures ...string) {
	boot := p.boots[row.Cell]
	heading, label = joined(boot.heading, heading), joined(boot.label, label)

	l := line{Label: label, Figures: figures, Median: row.Value}
	if row.Status != result.OK {
		l.Figures, l.Verdict = nil, strings.ToUpper(string(row.Status))
		row.Caveat = ""
	}
	for _, text := range slices.Concat([]string{row.Reason, row.Caveat}, row.Findings) {
		if text == "" {
			continue
		}
		if !slices.Contains(p.Notes, text) {
			p.Notes = append(p.Notes, text)
		}
		if n := slices.Index(p.Notes, text) + 1; !slices.Contains(l.Notes, n) {
			l.Notes = append(l.Notes, n)
		}
	}

	at := slices.IndexFunc(s.Lines, func(l line) bool { return l.Heading() && l.Label == heading })
	if at < 0 {
		at, s.Lines = len(s.Lines), append(s.Lines, line{Label: heading})
	}
	for at++; at < len(s.Lines) && !s.Lines[at].Heading(); {
		at++
	}
	s.Lines = slices.Insert(s.Lines, at, l)
}

// Heading reports whether the line only names those below it.
func (l line) Heading() bool { return l.Figures == nil && l.Verdict == "" }
