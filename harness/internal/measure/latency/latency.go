package latency

import (
	"context"

	"github.com/fwdbench/fwdbench/harness/internal/matrix"
	"github.com/fwdbench/fwdbench/harness/internal/testbed"
	"github.com/fwdbench/fwdbench/harness/internal/trial"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/profiles"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// Method sends idle probes. Routers that stand side by side take turns within a trial.
var Method = trial.Method{
	Cells: func(p *profiles.Profile, base matrix.Cell, paths []profiles.PathSpec) []*matrix.Cell {
		return matrix.OfEachFrameSize(p, base, paths, "")
	},
	Check: func(ctx context.Context, t *trial.Trial) error {
		if err := CheckSource(t); err != nil {
			return err
		}
		return t.CheckPath(ctx)
	},
	RunInterleaved: run,
	Seconds: func(p *profiles.Profile, _ *matrix.Cell, speed testbed.Speed) float64 {
		return float64(p.Probes) * trial.ProbeSeconds(p, speed)
	},
	External: true,
}

// CheckSource refuses a load source that does not time single frames.
func CheckSource(t *trial.Trial) error {
	if source := t.Bed.Source().Capabilities(); !source.TimesFrames {
		return errs.Unsupported(source.Name + " gives only the least, mean and greatest latency, and so no percentile")
	}
	return nil
}

func run(ctx context.Context, batch []*trial.Trial) ([]result.Trial, error) {
	if err := trial.WarmUp(ctx, batch...); err != nil {
		return nil, err
	}
	counters, observers := make([]*trial.Counters, len(batch)), make([]trial.Observer, len(batch))
	for i, t := range batch {
		counters[i] = t.Counters()
		observers[i] = counters[i]
	}

	var frames []trafficgen.Result
	probes := batch[0].Profile.Probes
	err := trial.Observe(ctx, func() (err error) {
		frames, err = trial.Probe(ctx, batch, trafficgen.Plan{Probes: probes}, func(t *trial.Trial) []trafficgen.Target {
			return t.Traffic.OfRound(t.Round, probes)
		})
		return err
	}, observers...)
	if err != nil {
		return nil, err
	}

	results := make([]result.Trial, len(batch))
	for i, t := range batch {
		results[i] = t.Judge(frames[i], counters[i].Counted())
	}
	return results, nil
}
