// Package appendix gathers what backs a report's figures: the evidence, the
// machines, and what it takes to repeat a run.
package appendix

import (
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Evidence sets the tester's counts beside the router's.
type Evidence struct {
	Columns []string
	Lines   []EvidenceLine
}

// An EvidenceLine holds the frames of all rounds of a cell.
type EvidenceLine struct {
	*figure.Figure
	Counts []int64
}

type counter struct {
	title  string
	always bool // or only where some cell has a count
	of     func(*result.Evidence) int64
}

var counters = []counter{
	{"sent", true, func(e *result.Evidence) int64 { return e.Sent }},
	{"came back", true, func(e *result.Evidence) int64 { return e.Returned }},
	{"router's CPU saw", true, func(e *result.Evidence) int64 { return e.CPUReceived }},
	{"kernel forwarded", true, func(e *result.Evidence) int64 { return e.KernelForwarded }},
	{"XDP redirected", false, func(e *result.Evidence) int64 { return e.XDPRedirected }},
	{"XDP passed up", false, func(e *result.Evidence) int64 { return e.XDPPassed }},
	{"tc redirected", false, func(e *result.Evidence) int64 { return e.TCRedirected }},
	{"device forwarded", false, func(e *result.Evidence) int64 { return e.DeviceForwarded }},
}

// EvidenceOf adds up the rounds of each cell that sent frames.
func EvidenceOf(run *result.Run, figures []*figure.Figure) (e Evidence) {
	shown := slices.DeleteFunc(slices.Clone(counters), func(c counter) bool {
		return !c.always && !slices.ContainsFunc(run.Trials, func(t result.Trial) bool { return t.Evidence != nil && c.of(t.Evidence) != 0 })
	})
	for _, c := range shown {
		e.Columns = append(e.Columns, c.title)
	}
	sums := map[string][]int64{}
	for _, t := range run.Trials {
		if t.Evidence == nil {
			continue
		}
		if sums[t.Cell] == nil {
			sums[t.Cell] = make([]int64, len(shown))
		}
		for i, c := range shown {
			sums[t.Cell][i] += c.of(t.Evidence)
		}
	}
	for _, f := range figures {
		if f.Main && sums[f.Cell] != nil {
			e.Lines = append(e.Lines, EvidenceLine{f, sums[f.Cell]})
		}
	}
	return e
}

// Departures lists once each way in which a run's rows depart from the standards.
func Departures(figures []*figure.Figure) (all []string) {
	for _, f := range figures {
		for _, departure := range f.Departures {
			if !slices.Contains(all, departure) {
				all = append(all, departure)
			}
		}
	}
	return all
}
