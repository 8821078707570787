package rows

import (
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/result"
)

// cost makes a metric of a row's difference from its baseline, times sign.
func cost(row Row, name string, baseline *Outcome, where string, sign float64) Row {
	row.Metric, row.Baseline, row.Caveat = name, baseline.Cell.Name, ""
	if status, reason := baseline.Status(); row.Status == result.OK && status != result.OK {
		row.Status, row.Reason = status, fmt.Sprintf("%s: %s", where, reason)
	}
	row.settle = func(row *Row) {
		var other analysis.Sample
		if row.compared() {
			other = row.baseline()
		}
		row.sample = row.sample.Combine(other, func(own, baseline float64) float64 { return sign * (own - baseline) })
		row.sample.Metric = row.sample.Metric.Cost(name)
		row.Value, row.Low, row.High = times(sign, row.Delta), times(sign, row.DeltaLow), times(sign, row.DeltaHigh)
		if sign < 0 {
			row.Low, row.High = row.High, row.Low
		}
	}
	return row
}

func times(factor float64, v *float64) *float64 {
	if v == nil {
		return nil
	}
	return Finite(factor * *v)
}

// tableCost is never negative: more routes save no work. Where the rounds show
// frames to be faster all the same, something else sets the two routers apart.
func tableCost(row Row, smallest *Outcome) Row {
	row = cost(row, "table_cost", smallest, "on "+smallest.Cell.Table, 1)
	settle := row.settle
	row.settle = func(row *Row) {
		settle(row)
		if row.Verdict == string(analysis.Better) {
			row.Value, row.Low, row.High, row.sample.Rounds = nil, nil, nil, nil
			row.Reason = fmt.Sprintf("frames were faster than on %s, so the difference is not the table's cost", smallest.Cell.Table)
		}
		for _, v := range []*float64{row.Value, row.Low, row.High} {
			if v != nil {
				*v = max(*v, 0)
			}
		}
	}
	return row
}

// mitigationCost turns a row that is compared with the default boot into the
// cost of what its setting switched off.
func mitigationCost(row Row, baseline *Outcome) Row {
	if slices.Contains(row.Findings, changedNothing) {
		row.Withhold()
		row.Reason = changedNothing
	}
	return cost(row, "mitigation_cost", baseline, "with the default mitigations", -1)
}
