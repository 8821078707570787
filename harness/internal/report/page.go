// Package report shows a run to a person, on a terminal or as a web page.
// Both print one page, whose figures are those of the run's rows.
package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/result"
)

type page struct {
	Title    string
	Setting  string
	Warnings []string // about every figure
	Sections []*section
	Notes    []string // numbered from 1; lines refer to them
}

type section struct {
	Title   string
	Columns []string
	Lines   []line
	scale   scale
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
	p := &page{Title: "fwdbench " + run.Profile.Name}
	for _, boot := range run.Boots {
		p.Setting += fmt.Sprintf("%s bed, %s ports, %s, Linux %s, mitigations: %s",
			boot.Bed, boot.Driver, boot.CPU, boot.Kernel, boot.Mitigations)
		switch {
		case boot.Emulated:
			p.warn("EMULATED: these figures are QEMU's, and say nothing about any hardware.")
		case boot.Driver == "veth":
			p.warn("The ports are veths: these figures are this kernel's and this CPU's, and say nothing about a NIC.")
		}
	}
	for _, t := range run.Tables {
		for _, why := range t.LeftOut {
			p.warn(fmt.Sprintf("Left out of %s: %s.", t.Name, why))
		}
	}

	rows := run.Rows()
	for _, row := range rows {
		if row.TesterFloor != nil {
			p.warn(english.Sprintf("The tester alone reads %d ns, which is not subtracted, and sends up to %.2f Mpps.",
				*row.TesterFloor, *row.TesterCeiling/1e6))
		}
		switch {
		case row.Status != result.OK:
		case row.Rounds < run.Profile.Rounds:
			p.warn(fmt.Sprintf("The run ended early: some figures rest on fewer than its %d rounds.", run.Profile.Rounds))
		case row.Value != nil && row.Low == nil:
			p.warn("An interval needs six rounds or more.")
		}
	}
	p.addLatency(rows)
	p.addTableCosts(rows)
	p.addLookups(rows)
	return p
}

func (p *page) warn(text string) {
	if !slices.Contains(p.Warnings, text) {
		p.Warnings = append(p.Warnings, text)
	}
}

// section returns the section of that title, which it starts if need be.
func (p *page) section(title string, s scale, emulated bool, columns ...string) *section {
	title += ", in " + s.unit
	if emulated {
		title += " (emulated)"
	}
	i := slices.IndexFunc(p.Sections, func(s *section) bool { return s.Title == title })
	if i < 0 {
		i, p.Sections = len(p.Sections), append(p.Sections, &section{Title: title, Columns: columns, scale: s})
	}
	return p.Sections[i]
}

// add puts a row's line under its heading, after the others there.
func (p *page) add(s *section, heading, label string, row result.Row, figures ...string) {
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
		l.Notes = append(l.Notes, slices.Index(p.Notes, text)+1)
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
