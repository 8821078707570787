package loadedlatency

import (
	"context"
	"errors"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/matrix"
	"github.com/fwdbench/fwdbench/harness/internal/measure/latency"
	"github.com/fwdbench/fwdbench/harness/internal/measure/throughput"
	"github.com/fwdbench/fwdbench/harness/internal/testbed"
	"github.com/fwdbench/fwdbench/harness/internal/trial"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
)

// Method takes the latency at shares of the PDR that this round's search found.
var Method = trial.Method{
	Cells: func(p *profiles.Profile, base matrix.Cell, paths []profiles.PathSpec) []*matrix.Cell {
		return trial.LoadCells(p, base, paths, p.Throughput.Loads...)
	},
	Check: func(ctx context.Context, t *trial.Trial) error {
		if err := latency.CheckSource(t); err != nil {
			return err
		}
		return trial.CheckLoad(ctx, t)
	},
	Prepare: trial.PrepareLoad, Run: trial.UnderLoad(run),
	Seconds: func(p *profiles.Profile, c *matrix.Cell, speed testbed.Speed) float64 {
		return trial.LoadSeconds(p, c, speed, 1, time.Duration(p.Throughput.LatencyDuration))
	},
	External: true,
}

func run(ctx context.Context, l *trial.Load) (result.Trial, error) {
	found, err := throughput.Found(l.Trial)
	if err != nil {
		return result.Trial{}, err
	}
	pdr := found.Search.PDR
	if pdr.Lower == 0 && pdr.AtLeast {
		return result.Trial{Status: result.GeneratorLimited, Reason: "there is no PDR to take a share of: " + found.Reason}, nil
	} else if pdr.Lower == 0 {
		return result.Trial{}, errors.New("there is no PDR to take a share of: the router loses too many frames at every rate")
	}

	rate := pdr.Lower * float64(l.LoadPercent) / 100
	if rate == 0 { // probes alone, and too few to be a load themselves
		rate = min(l.ProbeRateUnderLoad(), pdr.Lower/20)
	}
	l.Timed = true
	r, err := l.SendSteady(ctx, rate, l.Profile.Throughput.LatencyDuration)
	if err != nil {
		return r, err
	}
	if l.LoadPercent == 0 {
		r.Load.Rate = 0
	} else if pdr.AtLeast {
		trial.AddFindings(&r, "The load is a share of the generator's limit, not of the router's PDR.")
	}
	return r, nil
}
