package harness

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/search"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
	"github.com/fwdbench/fwdbench/trafficgen"
)

var loadedLatencyMethod = loadMethod(method{
	measure: result.LoadedLatency,
	cells: func(p *profiles.Profile, workload cell, paths []string) []*cell {
		return loadCells(p, workload, paths, p.Throughput.Loads...)
	},
	seconds: func(p *profiles.Profile, c *cell, pace pace) float64 {
		return rigSeconds(p, c, pace) + trialSeconds(p, p.Throughput.LatencyDuration)
	},
}, (*rig).timeUnderLoad)

// timeUnderLoad takes the latency at a share of this round's PDR.
func (r *rig) timeUnderLoad(ctx context.Context, round int) (result.Trial, error) {
	found, err := r.searched(round)
	if err != nil {
		return result.Trial{}, err
	}
	pdr := found.Search.PDR
	if pdr.Lower == 0 && pdr.AtLeast {
		return result.Trial{Status: result.GeneratorLimited, Reason: "there is no PDR to take a share of: " + found.Reason}, nil
	} else if pdr.Lower == 0 {
		return result.Trial{}, errors.New("there is no PDR to take a share of: the router loses too many frames at every rate")
	}

	rate := pdr.Lower * float64(r.cell.LoadPercent) / 100
	if rate == 0 { // probes alone, and too few to be a load themselves
		rate = min(r.probeRateUnderLoad(), pdr.Lower/20)
	}
	trial, err := r.steadyTrial(ctx, rate, r.profile.Throughput.LatencyDuration)
	if err != nil {
		return trial, err
	}
	if r.cell.LoadPercent == 0 {
		trial.Load.Rate = 0
	} else if pdr.AtLeast {
		trial.Findings = append(trial.Findings, "The load is a share of the generator's limit, not of the router's PDR.")
	}
	return trial, nil
}

// steadyTrial tries again while the tester does not offer the load evenly, and
// in the end says so in place of a figure.
func (r *rig) steadyTrial(ctx context.Context, rate float64, duration profiles.Duration) (trial result.Trial, err error) {
	for attempt, fastest := 0, rate; attempt < search.Attempts(rate, fastest); attempt++ {
		step, err := r.trial(ctx, rate, time.Duration(duration))
		if trial = step.Trial; err != nil {
			return trial, err
		}
		if attempt == 0 || trial.Frames.Rate > fastest {
			fastest = trial.Frames.Rate
		}
		if why := r.void(step.frames, rate); why != "" && trial.Status != result.Invalid {
			trial.Status, trial.Reason = result.GeneratorLimited, why
		}
		if trial.Status != result.GeneratorLimited {
			break
		}
	}
	trial.Load = &result.LoadTrial{Rate: math.Round(min(trial.Frames.Rate, rate))}
	return trial, nil
}

// void says why a trial tells nothing about the router, or is empty. Bursts too
// short to overflow a queue still fill it, and latency shows that.
func (r *rig) void(frames trafficgen.Result, rate float64) string {
	const maxBunched = 0.05
	if why := frames.Unsteady(rate); why != "" {
		return why
	}
	if r.cell.Measure == result.LoadedLatency && r.cell.LoadPercent > 0 && float64(frames.Bunched) > maxBunched*float64(frames.Sent) {
		return fmt.Sprintf("the tester sent %d of %d frames late, in bursts", frames.Bunched, frames.Sent)
	}
	return ""
}
