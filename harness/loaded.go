package harness

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/search"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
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
	if pdr.Lower == 0 {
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

// steadyTrial tries again if the tester did not keep the rate.
func (r *rig) steadyTrial(ctx context.Context, rate float64, duration profiles.Duration) (trial result.Trial, err error) {
	for range search.MaxAttempts {
		if trial, _, err = r.trial(ctx, rate, time.Duration(duration)); err != nil {
			return trial, err
		}
		if trial.Status != result.GeneratorLimited {
			break
		}
	}
	trial.Load = &result.LoadTrial{Rate: math.Round(trial.Frames.Rate)}
	return trial, nil
}
