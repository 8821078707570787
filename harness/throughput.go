package harness

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/internal/search"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
	"github.com/fwdbench/fwdbench/trafficgen"
)

var throughputMethod = loadMethod(method{
	measure: result.Throughput,
	cells: func(p *profiles.Profile, workload cell, paths []string) []*cell {
		return loadCells(p, workload, paths)
	},
	seconds: searchSeconds,
}, (*rig).search)

// search finds NDR and PDR. One trial that the evidence contradicts ends it.
func (r *rig) search(ctx context.Context, _ int) (result.Trial, error) {
	goal := search.NewGoal(r.profile.Throughput, r.lineRate())
	goal.Granularity = r.bed.Source().Granularity()

	var judged []result.Trial
	var spent []*result.CPUTime
	found, err := search.Run(ctx, goal, func(ctx context.Context, rate float64, duration time.Duration) (trafficgen.Result, error) {
		step, err := r.trial(ctx, rate, duration)
		if err != nil {
			return trafficgen.Result{}, err
		}
		judged, spent = append(judged, step.Trial), append(spent, step.cpu)
		frames := step.frames
		if step.Status == result.Invalid {
			frames.Status, frames.Reason = trafficgen.Invalid, step.Reason
		}
		return frames, nil
	})
	if err != nil {
		return result.Trial{}, err
	}

	trial, witness := found.Record(r.lineRate()), found.Witness()
	trial.ForwardedBy, trial.Evidence = judged[witness].ForwardedBy, judged[witness].Evidence
	for i, step := range judged {
		trial.Search.Steps[i].Evidence = step.Evidence
		addFindings(&trial, step.Findings)
	}
	if trial.Search.NoCPU = r.noCPU; trial.Search.PDR.Lower > 0 {
		trial.Search.CPU = spent[witness]
	} else if r.noCPU == "" {
		trial.Search.NoCPU = "there is no PDR to take it at"
	}
	return trial, nil
}

// searched returns this round's search on the same router with the same frames.
// It reads the run's directory, which also has those from before a resume.
func (r *rig) searched(round int) (result.Trial, error) {
	run, err := rows.Read(r.opts.Dir)
	if err != nil {
		return result.Trial{}, err
	}
	like := r.cell.Cell
	like.Measure, like.LoadPercent = result.Throughput, 0
	own := slices.IndexFunc(run.Cells, func(c result.Cell) bool {
		like.Name, like.WorkingSet = c.Name, c.WorkingSet
		return c == like
	})

	// A cell that has ended has its reason in an earlier round.
	var last result.Trial
	for _, t := range run.Trials {
		if own >= 0 && t.Cell == run.Cells[own].Name && (t.Round == round || !t.Measured() && !last.Measured()) {
			last = t
		}
	}
	switch last.Status {
	case result.OK, result.GeneratorLimited:
		return last, nil
	case result.Unsupported:
		return last, unsupported(last.Reason)
	}
	return last, fmt.Errorf("its load depends on the search for throughput, which gave no rate: %s", last.Reason)
}

// searchSeconds counts the trials that each phase takes on a steady router: more
// for a narrow width or a long duration sum, fewer if NDR and PDR are one.
func searchSeconds(p *profiles.Profile, c *cell, pace pace) float64 {
	t := p.Throughput
	trials := 4 + max(0, math.Log2(2/float64(t.Width)))/2
	if t.PartialLoss > 0 {
		trials *= 1.5
	}
	trials *= math.Ceil(max(1, float64(t.DurationSum)/float64(t.Duration)*(1-float64(t.ExceedRatio)/100)))
	seconds := rigSeconds(p, c, pace)
	for _, duration := range search.NewGoal(t, 0).Durations() {
		seconds += trials * trialSeconds(p, profiles.Duration(duration))
	}
	return seconds
}

// trialSeconds allows for half of the trials to lose frames and wait out the drain.
func trialSeconds(p *profiles.Profile, duration profiles.Duration) float64 {
	const overhead = 0.05
	return time.Duration(duration+p.Throughput.Drain/2+p.Throughput.Rest).Seconds() + overhead
}

func rigSeconds(p *profiles.Profile, c *cell, pace pace) float64 {
	const setup = 0.3
	return setup + float64(c.WorkingSet)*pace.probe(p)
}
