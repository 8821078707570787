// Package summary gives the answer that opens a report: a few sentences and one table.
package summary

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

// A Summary is the answer.
type Summary struct {
	Sentences []string
	Columns   []Column
	Ratios    map[int]bool // the columns in which some figure has one
	Baselines figure.Notes // the paths that ratios are to
	Missing   []string     // the usual columns that the table lacks
	Bands     []*Band
	Notes     figure.Notes // that rows cite
	Warnings  figure.Notes // about what the table sets side by side

	among int // differences that the report may show, which share one error rate
}

// A Column is a metric in the table.
type Column struct {
	Measure, Metric string // the report fills in the first
	Title           string
	Noun            string // for a sentence; without one its figures get no ranking and no ratio
	Usual           bool   // so that a reader is told if it was not measured
}

// RoutesThatFit is the last column, which counts the routes that were read back if no capacity was measured.
var RoutesThatFit = Column{Metric: "routes_offloaded"}

// A Band holds the rows of one clock and family. Only they may be read against each other.
type Band struct {
	Clock    figure.ClockKind
	Workload string // what all its figures share
	Rows     []*Row
}

// Of sums the figures up in those of the columns that they fill. The findings join its sentences.
func Of(figures []*figure.Figure, columns []Column, findings []string) *Summary {
	s := &Summary{Ratios: map[int]bool{}}
	cells := figure.Where(figures, func(f *figure.Figure) bool { return f.Main })
	rows := pickRows(figure.Where(cells, func(f *figure.Figure) bool { return f.Path != "" }), columns)
	if rows == nil { // nothing was forwarded
		rows = pickRows(cells, columns)
	}
	for _, c := range columns {
		if c.Title != "" && slices.ContainsFunc(rows, func(r *Row) bool { return r.figure(c) != nil }) {
			s.Columns = append(s.Columns, c)
		} else if c.Usual {
			s.Missing = append(s.Missing, c.Noun)
		}
	}
	devices := figure.Values(figures, figure.Device)
	slices.SortStableFunc(rows, func(a, b *Row) int {
		return cmp.Or(compareBands(a.lead, b.lead), slices.Index(devices, a.lead.Device)-slices.Index(devices, b.lead.Device))
	})
	for i, row := range rows {
		if i == 0 || compareBands(rows[i-1].lead, row.lead) != 0 {
			s.Bands = append(s.Bands, &Band{Clock: row.lead.Clock()})
		}
		band := s.Bands[len(s.Bands)-1]
		band.Rows = append(band.Rows, row)
	}
	s.among = len(figure.Where(figures, func(f *figure.Figure) bool { return f.Delta != nil }))
	if len(s.Bands) > 0 { // any of its rows may come first in a ranking
		n := len(s.Bands[0].Rows)
		s.among += len(s.Columns) * n * (n - 1) / 2
	}
	for _, band := range s.Bands {
		s.fill(band)
		s.warn(band)
	}
	s.Sentences = s.answer(figures, cells, findings)
	return s
}

func compareBands(a, b *figure.Figure) int {
	return cmp.Or(cmp.Compare(a.Clock(), b.Clock()), cmp.Compare(a.Family, b.Family), cmp.Compare(a.Dimension(figure.Method), b.Dimension(figure.Method)))
}

// column returns the band's figures in that column.
func (b *Band) column(c Column) (figures []*figure.Figure) {
	for _, row := range b.Rows {
		if f := row.figure(c); f != nil {
			figures = append(figures, f)
		}
	}
	return figures
}

func (s *Summary) fill(band *Band) {
	var leads []*figure.Figure
	for _, row := range band.Rows {
		leads = append(leads, row.lead)
	}
	shown, scales := slices.Clone(leads), []figure.Scale{}
	for _, c := range s.Columns {
		shown, scales = append(shown, band.column(c)...), append(scales, scaleOf(band.column(c)))
	}
	var own []figure.Dimension
	band.Workload, own = sharedWorkload(shown)

	details := figure.Distinguishing(leads, rowNames, figure.Without(figure.OriginDimensions, figure.Device))
	details = slices.Concat([]figure.Dimension{figure.CPU, figure.Kernel}, figure.Without(details, figure.CPU, figure.Kernel))
	if !slices.Contains(details, figure.Mitigations) && leads[0].Boot.Asked.Parameters() != "" {
		details = append(details, figure.Mitigations)
	}
	for i, row := range band.Rows {
		if i == 0 || row.lead.Device != leads[i-1].Device || row.lead.Key(details...) != leads[i-1].Key(details...) {
			row.Device, row.Detail = row.lead.Device, row.lead.Label(details...)
		}
		row.Path = cmp.Or(row.lead.Path, row.lead.Algorithm, row.lead.Measure)
		if row.lead.Status != result.Unsupported {
			row.Routes, row.ForwardedBy = row.routes(), row.forwardedBy()
			if f := row.capacity(); f != nil && f.Other("routes_trapped").Usable() {
				row.Trapped = int(*f.Other("routes_trapped").Value)
			}
		}
		for i, c := range s.Columns {
			var cell *Cell
			if f := row.figure(c); f != nil {
				cell = s.newCell(f, c, scales[i])
				cell.Workload, s.Ratios[i] = f.Label(own...), s.Ratios[i] || cell.Ratio != ""
				s.annotate(row, f)
			}
			row.Cells = append(row.Cells, cell)
		}
		if f := row.capacity(); f != nil {
			s.annotate(row, f)
		}
		slices.Sort(row.Notes)
	}
}

// sharedWorkload names what the figures agree in, and returns the dimensions that each must name itself.
func sharedWorkload(figures []*figure.Figure) (label string, own []figure.Dimension) {
	for _, t := range append(workloadDimensions, figure.Method) {
		having := figure.Where(figures, func(f *figure.Figure) bool { return f.Dimension(t) != "" })
		switch len(figure.Group(having, func(f *figure.Figure) string { return f.Label(t) })) {
		case 0:
		case 1:
			label = figure.Join(label, having[0].Label(t))
		default:
			own = append(own, t)
		}
	}
	return label, own
}

// warn says once each way in which the figures of a column differ beyond device and path.
func (s *Summary) warn(band *Band) {
	for _, c := range s.Columns {
		_, differ := figure.Mismatches(band.column(c), slices.Concat(workloadDimensions, figure.Conditions))
		for _, how := range differ {
			s.Warnings.Add(fmt.Sprintf("The %s figures differ in %s.", band.Clock, how))
		}
	}
}

func (s *Summary) annotate(row *Row, f *figure.Figure) {
	row.Notes = s.Notes.Cite(row.Notes, append([]string{f.Reason}, f.Findings...)...)
	if f.Usable() {
		row.Notes = s.Notes.Cite(row.Notes, f.Caveat)
	}
}

// Forwards reports whether the band's rows are paths, and not algorithms.
func (b *Band) Forwards() bool { return b.Rows[0].lead.Path != "" }
