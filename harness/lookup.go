package harness

import (
	"context"
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/kmod"
	"github.com/fwdbench/fwdbench/profiles"
)

var lookupMethod = method{
	measure: result.Lookup,
	cells:   lookupCells,
	check:   (*visit).openTimer,
	ready:   (*visit).programPath,
	sit:     (*visit).timeLookups,
	seconds: func(p *profiles.Profile, c *cell, pace pace) float64 {
		return float64(p.Lookups+c.WorkingSet) * pace.lookup / 2
	},
}

func lookupCells(_ *profiles.Profile, workload cell, _ []string) []*cell {
	workload.Name = "lookup/" + workload.Name
	return []*cell{&workload}
}

func (*visit) openTimer(ctx context.Context, c *cell) error {
	s := c.station
	return s.Agent.OpenTimer(ctx, agent.TimerRequest{Module: s.LookupModule, Ingress: s.Ports.Ingress})
}

// timeLookups times the kernel's lookup of the destinations that the frames had.
func (v *visit) timeLookups(ctx context.Context, s sitting, _ int) ([]result.Trial, error) {
	var trials []result.Trial
	for _, c := range s {
		request := kmod.Request{Lookups: v.profile.Lookups}
		for _, target := range c.traffic.sequence {
			request.Destinations = append(request.Destinations, target.Addr)
		}
		samples, err := c.station.Agent.TimeLookups(ctx, request)
		if err != nil {
			return nil, err
		}
		trial := result.Trial{Status: result.OK}
		trial.Lookups = &samples
		if samples.Misses > 0 {
			trial.Status = result.Invalid
			trial.Reason = fmt.Sprintf("%d of %d lookups found no route, though the table covers every destination",
				samples.Misses, samples.Hits+samples.Misses)
		}
		trials = append(trials, trial)
	}
	return trials, nil
}
