package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/fwdbench/fwdbench/harness/result"
)

const textWidth = 100

// Text prints the run's figures for a terminal.
func Text(w io.Writer, run *result.Run) error {
	p := newPage(run)
	var b strings.Builder
	b.WriteString(wrap(p.Title+": "+p.Setting, "  "))
	for _, warning := range p.Warnings {
		b.WriteString(wrap(warning, "  "))
	}
	for _, s := range p.Sections {
		fmt.Fprintf(&b, "\n%s\n", s.Title)
		if len(s.Lines) > 0 {
			writeLines(&b, s)
		}
		b.WriteString(s.Block)
	}
	if len(p.Notes) > 0 {
		b.WriteString("\n")
	}
	for i, note := range p.Notes {
		b.WriteString(wrap(fmt.Sprintf("[%d] %s", i+1, note), "    "))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// writeLines aligns labels left and figures right, and lets headings run across.
func writeLines(b *strings.Builder, s *section) {
	lines := append([]line{{Figures: s.Columns}}, s.Lines...)
	labelWidth, widths := 0, make([]int, len(s.Columns))
	for _, l := range lines {
		if !l.Heading() {
			labelWidth = max(labelWidth, utf8.RuneCountInString(labelled(l)))
		}
		for i, figure := range l.Figures {
			widths[i] = max(widths[i], utf8.RuneCountInString(figure))
		}
	}
	for _, l := range lines {
		text := "  " + l.Label
		if !l.Heading() {
			text = fmt.Sprintf("    %-*s", labelWidth, labelled(l))
		}
		for i, figure := range l.Figures {
			text += fmt.Sprintf("  %*s", widths[i], figure)
		}
		fmt.Fprintln(b, strings.TrimRight(text+"  "+l.Verdict, " "))
	}
}

func labelled(l line) string {
	label := l.Label
	for _, n := range l.Notes {
		label += fmt.Sprintf(" [%d]", n)
	}
	return label
}

func wrap(text, indent string) string {
	var b strings.Builder
	column := 0
	for i, word := range strings.Fields(text) {
		width := utf8.RuneCountInString(word)
		switch {
		case i == 0:
		case column+1+width > textWidth:
			b.WriteString("\n" + indent)
			column = len(indent)
		default:
			b.WriteString(" ")
			column++
		}
		b.WriteString(word)
		column += width
	}
	return b.String() + "\n"
}
