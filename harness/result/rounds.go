package result

import (
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// ByRound returns, for each of the run's rows, the figure that each round gave.
// It is nil for a row that has no value.
func (r *Run) ByRound(rows []Row) []map[int]float64 {
	all := make([]map[int]float64, len(rows))
	for i, row := range rows {
		if row.Value != nil {
			all[i] = map[int]float64{}
			for _, round := range row.sample.Rounds {
				all[i][round.Number] = round.Value
			}
		}
	}
	return all
}

// sample has no rounds unless every one has the figure and may be used.
func (o *outcome) sample(m metric) analysis.Sample {
	boot := o.run.Boots[o.cell.Boot]
	s := analysis.Sample{Metric: m.Metric, Host: boot.host(), Boot: o.cell.Boot}
	if boot.Counted {
		s.Metric = m.Counted()
	}
	if m.bounds != nil {
		s.AtLineRate, s.Resolution = o.fillsLine(m.bounds), float64(o.run.Profile.Throughput.Width)/100
	}
	if slices.ContainsFunc(o.trials, func(t Trial) bool { return t.Status != OK }) || o.lossy != "" && m.Name != analysis.Loss.Name {
		return s
	}
	if m.ofFamily != nil {
		m.of = func(t Trial) (float64, bool) { return float64(m.ofFamily(t, routes.Family(o.cell.Family))), true }
	}
	s.Rounds = o.rounds(o.trials, m.of)
	return s
}

// rounds returns nil unless every trial has the figure.
func (o *outcome) rounds(trials []Trial, of func(Trial) (float64, bool)) (rounds []analysis.Round) {
	for _, t := range trials {
		v, ok := of(t)
		if !ok {
			return nil
		}
		batch := analysis.Batch{Run: o.run, Device: o.run.Boots[o.cell.Boot].Device, Resume: t.Resume}
		rounds = append(rounds, analysis.Round{Batch: batch, Number: t.Round, Time: t.Time, Value: v, Reference: t.Reference})
	}
	return rounds
}

func (b Boot) host() analysis.Host {
	h := analysis.Host{Kind: analysis.BareMetal}
	if b.Host != "" {
		h.Name = b.Host + " " + b.CPU
	}
	switch {
	case b.Emulated:
		h.Kind = analysis.Emulated
	case b.Hypervisor:
		h.Kind = analysis.Virtual
	case b.Microcode == "": // only x86 says whether it runs under a hypervisor
		h.Kind = analysis.Opaque
	}
	return h
}
