// Package summary gives the answer that opens a report: a few sentences and one table.
package summary

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

// A Summary is the answer.
type Summary struct {
	Sentences []string
	Columns   []*Column
	Ratios    map[int]bool // the columns in which some figure has one
	Bands     []*Band
	Notes     []string // numbered from 1; rows refer to them
	Warnings  []string // about what the table sets side by side

	among int // differences that the report may show, which share one error rate
}

// A Column is a metric in the table.
type Column struct {
	Title, noun, best string
	measure, metric   string
}

var (
	latency    = &Column{"Median latency", "median latency", "lowest", result.Latency, analysis.LatencyP50.Name}
	loss       = &Column{Title: "Loss", measure: result.Latency, metric: analysis.Loss.Name}
	throughput = &Column{"Throughput (PDR)", "throughput", "highest", result.Throughput, "pdr"}
	noDrop     = &Column{"No-drop rate", "no-drop rate", "highest", result.Throughput, "ndr"}
	cpu        = &Column{"CPU per packet", "CPU time per packet", "lowest", result.Throughput, "cpu_per_packet"}
	capacity   = &Column{measure: result.Capacity, metric: "routes_offloaded"}
	trapped    = &Column{measure: result.Capacity, metric: "routes_trapped"}
	dependent  = &Column{"Lookup latency", "lookup latency", "lowest", result.Lookup, "lookup_latency"}
	lookup     = &Column{"Independent lookup", "independent lookup", "fastest", result.Lookup, "lookup_p50"}
)

// A Band holds the rows of one nature and family. Only they may be read against each other.
type Band struct {
	Nature   figure.Nature
	Workload string // what all its figures share
	Rows     []*Row
}

// Of sums the figures up.
func Of(figures []*figure.Figure) *Summary {
	s := &Summary{Ratios: map[int]bool{}}
	rows := pickRows(figure.ByDefault(figures), latency, loss, throughput, noDrop, cpu, capacity, trapped)
	if rows == nil { // nothing was forwarded
		rows = pickRows(figure.ByDefault(figures), lookup, dependent)
	}
	for _, c := range []*Column{latency, loss, throughput, noDrop, cpu, dependent, lookup} {
		if slices.ContainsFunc(rows, func(r *Row) bool { return r.figures[c] != nil }) {
			s.Columns = append(s.Columns, c)
		}
	}
	devices := figure.Values(figures, figure.Device)
	slices.SortStableFunc(rows, func(a, b *Row) int {
		return cmp.Or(compareBands(a.lead, b.lead), slices.Index(devices, a.lead.Device)-slices.Index(devices, b.lead.Device))
	})
	for i, row := range rows {
		if i == 0 || compareBands(rows[i-1].lead, row.lead) != 0 {
			s.Bands = append(s.Bands, &Band{Nature: row.lead.Nature()})
		}
		band := s.Bands[len(s.Bands)-1]
		band.Rows = append(band.Rows, row)
	}
	s.among = len(figure.Where(figures, func(f *figure.Figure) bool { return f.Delta != nil }))
	if len(s.Bands) > 0 { // any of its rows may come first in a ranking
		n := len(s.Bands[0].Rows)
		s.among += len(s.Columns) * n * (n - 1) / 2
	}
	baselines := kernelFigures(figures)
	for _, band := range s.Bands {
		s.fill(band, baselines)
		s.warn(band)
	}
	s.Sentences = s.answer(figures)
	return s
}

// NotMeasured lists the usual columns that the table lacks.
func (s *Summary) NotMeasured() string {
	var nouns []string
	for _, c := range []*Column{latency, throughput, cpu} {
		if !slices.Contains(s.Columns, c) {
			nouns = append(nouns, c.noun)
		}
	}
	return figure.List(nouns)
}

func compareBands(a, b *figure.Figure) int {
	return cmp.Or(cmp.Compare(a.Nature(), b.Nature()), cmp.Compare(a.Family, b.Family), cmp.Compare(a.Trait(figure.Method), b.Trait(figure.Method)))
}

// column returns the band's figures in that column.
func (b *Band) column(c *Column) (figures []*figure.Figure) {
	for _, row := range b.Rows {
		if f := row.figures[c]; f != nil {
			figures = append(figures, f)
		}
	}
	return figures
}

func (s *Summary) fill(band *Band, baselines map[baselineKey]*figure.Figure) {
	var leads []*figure.Figure
	for _, row := range band.Rows {
		leads = append(leads, row.lead)
	}
	shown := slices.Clone(leads)
	for _, c := range s.Columns {
		shown = append(shown, band.column(c)...)
	}
	var own []figure.Trait
	band.Workload, own = sharedWorkload(shown)

	details := figure.Telling(leads, rowNames, figure.Without(figure.OriginTraits, figure.Device))
	details = slices.Concat([]figure.Trait{figure.CPU, figure.Kernel}, figure.Without(details, figure.CPU, figure.Kernel))
	if !slices.Contains(details, figure.Mitigations) && leads[0].Boot.Asked.Parameters() != "" {
		details = append(details, figure.Mitigations)
	}
	for i, row := range band.Rows {
		if i == 0 || row.lead.Device != leads[i-1].Device || row.lead.Key(details) != leads[i-1].Key(details) {
			row.Device, row.Detail = row.lead.Device, row.lead.Label(details...)
		}
		row.Path = cmp.Or(row.lead.Path, row.lead.Algorithm)
		if row.lead.Status != result.Unsupported {
			row.Routes, row.ForwardedBy = row.routes(), row.forwardedBy()
			if f := row.figures[trapped]; f != nil && f.Usable() {
				row.Trapped = int(*f.Value)
			}
		}
		for i, c := range s.Columns {
			cell := s.newCell(row.figures[c], scaleOf(band.column(c)), baselines)
			if row.Cells = append(row.Cells, cell); cell != nil {
				cell.Workload = cell.Label(own...)
				s.annotate(row, cell.Figure)
			}
			if cell != nil && cell.Ratio != "" {
				s.Ratios[i] = true
			}
		}
		s.annotate(row, row.figures[capacity])
		slices.Sort(row.Notes)
	}
}

// sharedWorkload names what the figures agree in, and returns the traits that each must name itself.
func sharedWorkload(figures []*figure.Figure) (label string, own []figure.Trait) {
	for _, t := range append(workloadTraits, figure.Method) {
		having := figure.Where(figures, func(f *figure.Figure) bool { return f.Trait(t) != "" })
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
		for _, m := range figure.Mismatches(band.column(c), slices.Concat(workloadTraits, figure.Conditions)) {
			if text := fmt.Sprintf("The %s figures differ in %s.", band.Nature, m); !slices.Contains(s.Warnings, text) {
				s.Warnings = append(s.Warnings, text)
			}
		}
	}
}

func (s *Summary) annotate(row *Row, f *figure.Figure) {
	if f == nil {
		return
	}
	notes := append([]string{f.Reason}, f.Findings...)
	if f.Usable() {
		notes = append(notes, f.Caveat)
	}
	for _, text := range notes {
		if text == "" {
			continue
		}
		if !slices.Contains(s.Notes, text) {
			s.Notes = append(s.Notes, text)
		}
		if n := slices.Index(s.Notes, text) + 1; !slices.Contains(row.Notes, n) {
			row.Notes = append(row.Notes, n)
		}
	}
}

// OfLookups reports whether the band's rows are algorithms, and not paths.
func (b *Band) OfLookups() bool { return b.Rows[0].lead.Measure == result.Lookup }
