package page

import (
	"html/template"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/report/plots"
	"github.com/fwdbench/fwdbench/harness/internal/report/summary"
	"github.com/fwdbench/fwdbench/harness/result"
)

// A Section is a measurement's part of the report. Every field is optional. Its
// functions get the main figure of each of its cells, and at least one.
type Section struct {
	// Tables adds those of one run and kind of clock. By default there is a plain one of all metrics, under Title.
	Tables func(p *Page, cells []*figure.Figure)
	Title  string
	// Plots draws the cells of all runs.
	Plots func(s *plots.Set, cells []*figure.Figure)

	// Summary holds its columns in the opening table, and Finding may give a sentence above it.
	Summary []summary.Column
	Finding func(cells []*figure.Figure) string

	// Subject names a cell in the tables of what rules and mitigations cost. Without it, it has no line there.
	Subject func(*figure.Figure) string
	// Operation ends the title "What the mitigations cost".
	Operation string

	// Settings names the keys of the run's profile that change what the figures mean, and not
	// only how precise they are. Figures whose settings differ are never ranked or pooled.
	Settings func(*result.Run) string

	// Method says how it is measured, and Departure how that differs from the standards.
	Method    Definition
	Departure string
}

// A Definition is a term, and the rest of a paragraph that starts with it.
type Definition struct {
	Term string
	Text template.HTML
}

var (
	measures []string // in the report's order
	sections = map[string]*Section{}
)

// Register gives a measurement its place in the report. It is for init functions. With a nil
// section it gets a plain table, and its headline metrics get a plot and a column in the summary.
func Register(measure string, s *Section) {
	measures, sections[measure] = append(measures, measure), s
	if s != nil {
		figure.RegisterSettings(measure, s.Settings)
	}
}

// A Part is a section with its cells, of which it may have none.
type Part struct {
	*Section
	Measure string
	Cells   []*figure.Figure
}

// PartsOf returns a part for each measurement, in the order of the report.
func PartsOf(figures []*figure.Figure) (parts []Part) {
	for _, measure := range measures {
		cells := figure.Where(figures, func(f *figure.Figure) bool { return f.Main && f.Measure == measure })
		if s := sections[measure]; s != nil {
			parts = append(parts, Part{s, measure, cells})
		} else if cells != nil {
			parts = append(parts, Part{defaultSection(cells[0]), measure, cells})
		}
	}
	return parts
}

func defaultSection(cell *figure.Figure) *Section {
	s := &Section{Title: figure.Capitalize(cell.Measure), Subject: func(f *figure.Figure) string { return figure.Join(f.Measure, f.Path) }}
	for _, f := range cell.Metrics() {
		if m := f.Sample.Metric; m.Headline {
			name := strings.ReplaceAll(m.Name, "_", " ")
			column := summary.Column{Metric: m.Name, Title: figure.Capitalize(name)}
			if m.Summary == analysis.Median { // a ratio of shares or of bounds says little
				column.Noun = name
			}
			s.Summary = append(s.Summary, column)
		}
	}
	s.Plots = func(set *plots.Set, cells []*figure.Figure) {
		for _, c := range s.Summary {
			set.Kind(s.Title, "").Bars(figure.Others(cells, c.Metric), c.Title+" by path", c.Title, figure.Path)
		}
	}
	return s
}

// plainTable gives each metric a column, and the main one its interval and its difference from the baseline path.
func plainTable(p *Page, title string, cells []*figure.Figure) {
	units := map[string]figure.Scale{}
	for _, f := range cells {
		heading := f.Label(figure.Table)
		if f.FrameSize != nil { // the frames met the routes that the path held
			heading = p.Routes(f)
		}
		l := p.Table(f, Title(title, f), "").Add(f, heading, figure.Join(f.Path, f.Label(figure.Cores, figure.LoadPercent)))
		if f.Load != nil && *f.Load > 0 {
			l.Set("load (pps)", figure.English.Sprint(*f.Load))
		}
		for _, m := range f.Metrics() {
			if slices.Contains([]string{figure.TableCost, figure.SetupCost, figure.MitigationCost}, m.Metric) {
				continue
			}
			if _, known := units[m.Metric]; !known {
				units[m.Metric] = ScaleOf(figure.Others(cells, m.Metric))
			}
			unit := units[m.Metric]
			column := m.Metric + " (" + unit.Unit + ")"
			if !m.Main {
				l.Set(column, unit.Value(m))
				l.Note(m.Reason)
				continue
			}
			l.SetEstimate(column, unit, m)
			if baseline := m.Against(); baseline != nil && figure.Unlike(baseline, m) == "" {
				l.SetPathDifference(unit, m)
			}
		}
		l.Set("forwarded by", f.ForwardedBy)
	}
}
