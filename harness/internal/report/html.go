package report

import (
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/redact"
	"github.com/fwdbench/fwdbench/harness/internal/report/appendix"
	"github.com/fwdbench/fwdbench/harness/internal/report/plots"
	"github.com/fwdbench/fwdbench/harness/internal/report/summary"
	"github.com/fwdbench/fwdbench/harness/result"
)

//go:embed templates
var templates embed.FS

var document = template.Must(template.New("report.html").Funcs(template.FuncMap{
	"count":    func(n any) string { return english.Sprintf("%d", n) },
	"ordinal":  func(index int) int { return index + 1 },
	"join":     func(words []string) string { return strings.Join(words, ", ") },
	"yaml":     appendix.YAML,
	"checksum": figure.ShortChecksum,
	// The charts escape every text that they are given.
	"inline": func(svg []byte) template.HTML { return template.HTML(svg) },
	"download": func(svg []byte) template.URL {
		return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg))
	},
}).ParseFS(templates, "templates/*"))

type htmlReport struct {
	Devices, Dates string
	Summary        *summary.Summary
	Caveats        []*caveat
	Plots          []*plots.Section
	Runs           []*htmlRun
	Measures       map[string]bool
}

type htmlRun struct {
	*result.Run
	Number     int
	Emulated   bool
	Page       *page
	Evidence   appendix.Evidence
	Machines   []appendix.Machine
	Departures []string
}

// A caveat is a warning that some of the runs share.
type caveat struct {
	Text string
	Runs []int
}

// HTML writes the runs as one page that loads nothing else and runs no script.
// It is for outsiders, and so is made from redacted copies alone.
func HTML(w io.Writer, runs ...*result.Run) error {
	runs, err := redact.Runs(runs...)
	if err != nil {
		return err
	}
	runs = slices.DeleteFunc(runs, func(run *result.Run) bool { return len(run.Cells) == 0 })
	if len(runs) == 0 {
		return document.ExecuteTemplate(w, "empty.html", nil)
	}
	figures := figure.Of(runs...)
	r := &htmlReport{
		Devices: figure.List(figure.Values(figures, figure.Device)), Dates: dates(runs),
		Summary: summary.Of(figures), Plots: plots.Of(figures), Measures: map[string]bool{},
	}
	for _, f := range figures {
		r.Measures[f.Measure] = true
	}
	for _, own := range figure.Group(figures, func(f *figure.Figure) *result.Run { return f.Run }) {
		run := own[0].Run
		r.add(&htmlRun{
			Run: run, Number: len(r.Runs) + 1, Page: newPage(run),
			Emulated: slices.ContainsFunc(run.Boots, func(b result.Boot) bool { return b.Emulated }),
			Evidence: appendix.EvidenceOf(run, own), Machines: appendix.Machines(own), Departures: appendix.Departures(own),
		})
	}
	return document.Execute(w, r)
}

func (r *htmlReport) add(run *htmlRun) {
	r.Runs = append(r.Runs, run)
	// A section without lines is a histogram in characters, which the plots replace.
	run.Page.Sections = slices.DeleteFunc(run.Page.Sections, func(s *section) bool { return len(s.Lines) == 0 })
	for _, s := range run.Page.Sections {
		dropEmptyColumns(s)
	}
	for _, text := range run.Page.Warnings {
		i := slices.IndexFunc(r.Caveats, func(c *caveat) bool { return c.Text == text })
		if i < 0 {
			i, r.Caveats = len(r.Caveats), append(r.Caveats, &caveat{Text: text})
		}
		r.Caveats[i].Runs = append(r.Caveats[i].Runs, run.Number)
	}
}

func dropEmptyColumns(s *section) {
	for i := len(s.Columns) - 1; i > 0; i-- {
		if slices.ContainsFunc(s.Lines, func(l line) bool { return i < len(l.Figures) && l.Figures[i] != "" && l.Figures[i] != absent }) {
			continue
		}
		s.Columns = slices.Concat(s.Columns[:i], s.Columns[i+1:])
		for j, l := range s.Lines {
			if i < len(l.Figures) {
				s.Lines[j].Figures = slices.Concat(l.Figures[:i], l.Figures[i+1:])
			}
		}
	}
}

func dates(runs []*result.Run) string {
	var days []time.Time
	for _, run := range runs {
		days = append(days, run.Started.UTC())
	}
	const layout = "2 January 2006"
	first, last := slices.MinFunc(days, time.Time.Compare).Format(layout), slices.MaxFunc(days, time.Time.Compare).Format(layout)
	if first == last {
		return first
	}
	return first + " to " + last
}
