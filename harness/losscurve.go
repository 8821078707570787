package harness

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
)

var lossCurveMethod = loadMethod(method{
	measure: result.LossCurve,
	cells: func(p *profiles.Profile, workload cell, paths []string) []*cell {
		var loads []int
		for load := 100; load > 0; load -= p.Throughput.CurveStep {
			loads = append(loads, load)
		}
		return loadCells(p, workload, paths, loads...)
	},
	seconds: func(p *profiles.Profile, c *cell, pace pace) float64 {
		return rigSeconds(p, c, pace) + trialSeconds(p, p.Throughput.Duration)
	},
}, (*rig).countLoss)

// countLoss offers a share of the line rate or the profile's highest. Without
// either, the whole is a little below the most that the tester sent in this
// round's search, which it could not keep up evenly.
func (r *rig) countLoss(ctx context.Context, round int) (result.Trial, error) {
	whole := r.highestRate()
	if math.IsInf(whole, 1) {
		found, err := r.searched(round)
		if err != nil {
			return result.Trial{}, err
		}
		const headroom = 0.1
		whole = (1 - headroom) * slices.MaxFunc(found.Search.Steps, func(a, b result.SearchStep) int { return cmp.Compare(a.Rate, b.Rate) }).Rate
	}
	return r.steadyTrial(ctx, whole*float64(r.cell.LoadPercent)/100, r.profile.Throughput.Duration)
}
