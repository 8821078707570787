package result

import "slices"

// ByRound returns, for each of the run's rows, the figure that each round gave.
// It is nil for a row that has no value, or whose value is no summary of rounds.
func (r *Run) ByRound(rows []Row) []map[int]float64 {
	outcomes := map[string]*outcome{}
	for _, c := range r.Cells {
		outcomes[c.Name] = &outcome{run: r, cell: c}
	}
	for _, t := range r.Trials {
		outcomes[t.Cell].trials = append(outcomes[t.Cell].trials, t)
	}
	all := make([]map[int]float64, len(rows))
	for i, row := range rows {
		if o := outcomes[row.Cell]; o != nil && row.Value != nil {
			all[i] = roundsBehind(row, o, outcomes[row.Baseline])
		}
	}
	return all
}

func roundsBehind(row Row, o, baseline *outcome) series {
	metrics := measures[o.cell.Measure].metrics
	m, rounds := metrics[0], series(nil)
	switch i := slices.IndexFunc(metrics, func(m metric) bool { return m.name == row.Metric }); {
	case i >= 0 && row.Status == GeneratorLimited:
		m, rounds = metrics[i], o.overSearches(metrics[i].of)
	case i >= 0:
		m, rounds = metrics[i], o.series(metrics[i])
	case baseline != nil && row.Metric == "mitigation_cost":
		rounds = baseline.series(m).minus(o.series(m))
	case baseline != nil:
		rounds = o.series(m).minus(baseline.series(m))
	}
	// A metric may amend its row, and the rounds must not tell another story.
	if v := m.summarize(rounds).value; v == nil || *v != *row.Value {
		return nil
	}
	return rounds
}
