package figure

import (
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Pool makes one figure of several runs of one cell, whose interval includes the
// variation between them. It fails if they are unlike. A run that has no figure
// of its own spoils the rest, as a bad round does; one that never came to the cell does not.
func Pool(figures []*Figure) (*Figure, error) {
	if begun := Where(figures, func(f *Figure) bool { return f.Status != result.NotMeasured }); begun != nil {
		figures = begun
	}
	if i := slices.IndexFunc(figures, func(f *Figure) bool { return !f.Usable() }); i >= 0 || len(figures) == 1 {
		return figures[max(i, 0)], nil
	}
	// One that is only a bound makes a bound of the whole.
	pooled := *figures[max(0, slices.IndexFunc(figures, func(f *Figure) bool { return !f.Rankable() }))]
	pooled.Rounds, pooled.runs = 0, nil
	var samples []analysis.Sample
	var loads []float64
	for _, f := range figures {
		if why := Unlike(figures[0], f, LoadPercent); why != "" {
			return nil, fmt.Errorf("the runs of %s cannot be pooled, as %s", f.Cell, why)
		}
		samples, pooled.runs = append(samples, f.Sample), append(pooled.runs, f.runs...)
		if f.Load != nil {
			loads = append(loads, float64(*f.Load))
		}
	}
	if loads != nil {
		pooled.Load = new(int(analysis.Median.Of(loads)))
	}
	pooled.Sample = analysis.Pool(samples...)
	e := pooled.Sample.Estimate()
	pooled.Value, pooled.Low, pooled.High, pooled.Rounds = &e.Value, nil, nil, len(pooled.Sample.Rounds)
	if e.Interval != nil {
		pooled.Low, pooled.High = &e.Interval.Low, &e.Interval.High
	}
	return &pooled, nil
}
