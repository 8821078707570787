package losscurve

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/matrix"
	"github.com/fwdbench/fwdbench/harness/internal/measure/throughput"
	"github.com/fwdbench/fwdbench/harness/internal/testbed"
	"github.com/fwdbench/fwdbench/harness/internal/trial"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
)

// Method offers loads in steps down from the highest, as in RFC 2544 section 26.3.
var Method = trial.Method{
	Cells: func(p *profiles.Profile, base matrix.Cell, paths []profiles.PathSpec) []*matrix.Cell {
		var loads []int
		for load := 100; load > 0; load -= p.Throughput.CurveStep {
			loads = append(loads, load)
		}
		return trial.LoadCells(p, base, paths, loads...)
	},
	Check: trial.CheckLoad, Prepare: trial.PrepareLoad, Run: trial.UnderLoad(run),
	Seconds: func(p *profiles.Profile, c *matrix.Cell, speed testbed.Speed) float64 {
		return trial.LoadSeconds(p, c, speed, 1, time.Duration(p.Throughput.Duration))
	},
	External: true,
}

// run offers a share of the line rate or the profile's highest. Without either, the
// whole is a little below the most that the tester sent in this round's search,
// which it could not keep up evenly.
func run(ctx context.Context, l *trial.Load) (result.Trial, error) {
	whole := l.HighestRate()
	if math.IsInf(whole, 1) {
		found, err := throughput.Found(l.Trial)
		if err != nil {
			return result.Trial{}, err
		}
		const headroom = 0.1
		whole = (1 - headroom) * slices.MaxFunc(found.Search.Steps, func(a, b result.SearchStep) int { return cmp.Compare(a.Rate, b.Rate) }).Rate
	}
	return l.SendSteady(ctx, whole*float64(l.LoadPercent)/100, l.Profile.Throughput.Duration)
}
