package report

import (
	_ "embed" // the page's template
	"encoding/json"
	"html/template"
	"io"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/offload"
)

//go:embed report.html
var pageSource string

var pageTemplate = template.Must(template.New("report").Funcs(template.FuncMap{
	"count":   func(n any) string { return english.Sprintf("%d", n) },
	"boot":    describeBoot,
	"share":   share,
	"ordinal": func(index int) int { return index + 1 },
}).Parse(pageSource))

// HTML writes the run as one page that loads nothing else.
func HTML(w io.Writer, run *result.Run) error {
	profile, err := json.MarshalIndent(run.Profile, "", "  ")
	if err != nil {
		return err
	}
	return pageTemplate.Execute(w, struct {
		*page
		Run      *result.Run
		Evidence []cellEvidence
		Profile  string
	}{newPage(run), run, sumEvidence(run), string(profile)})
}

// share is the length of a line's bar, in percent of its section's longest.
func share(s *section, l line) float64 {
	if l.Median == nil || *l.Median <= 0 {
		return 0
	}
	longest := 0.0
	for _, other := range s.Lines {
		if other.Median != nil {
			longest = max(longest, *other.Median)
		}
	}
	return 100 * *l.Median / longest
}

type cellEvidence struct {
	Cell string
	offload.Evidence
}

// sumEvidence adds up the rounds of each cell that sent frames.
func sumEvidence(run *result.Run) []cellEvidence {
	sums := map[string]offload.Evidence{}
	for _, t := range run.Trials {
		if e := t.Evidence; e != nil {
			sum := sums[t.Cell]
			sum.Sent += e.Sent
			sum.Returned += e.Returned
			sum.CPUReceived += e.CPUReceived
			sum.KernelForwarded += e.KernelForwarded
			sum.XDPRedirected += e.XDPRedirected
			sum.XDPPassed += e.XDPPassed
			sums[t.Cell] = sum
		}
	}
	var all []cellEvidence
	for _, c := range run.Cells {
		if sum, ok := sums[c.Name]; ok {
			all = append(all, cellEvidence{c.Name, sum})
		}
	}
	return all
}
