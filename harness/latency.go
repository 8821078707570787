package harness

import (
	"context"
	"fmt"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/profiles"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// block is how many probes a router gets before the next one's turn: about a
// millisecond's worth, in which the machine's speed hardly drifts.
const block = 64

var latencyMethod = method{
	measure: result.Latency,
	cells: func(p *profiles.Profile, workload cell, paths []string) []*cell {
		return onEachPath(p, workload, paths, "")
	},
	check:    (*visit).checkPath,
	ready:    (*visit).activatePath,
	sit:      (*visit).timeFrames,
	seconds:  func(p *profiles.Profile, _ *cell, pace pace) float64 { return float64(p.Probes) * pace.probe(p) },
	external: true,
}

func (*visit) checkPath(ctx context.Context, c *cell) error {
	return agent.CheckPath.Call(ctx, c.station.Agent, agent.CheckRequest{Path: c.Path, Family: routes.Family(c.Family)})
}

func (v *visit) activatePath(ctx context.Context, c *cell) error {
	if err := v.programPath(ctx, c); err != nil {
		return err
	}
	if err := c.station.activate(ctx, c.Path); err != nil {
		return err
	}
	return v.checkEdges(ctx, c)
}

// timeFrames sends one round of probes between two readings of the counters.
func (v *visit) timeFrames(ctx context.Context, s sitting, round int) ([]result.Trial, error) {
	if err := v.warmUp(ctx, s); err != nil {
		return nil, fmt.Errorf("warming up: %w", err)
	}
	before, err := readCounters(ctx, s)
	if err != nil {
		return nil, err
	}
	frames, err := v.probeRound(ctx, s, round)
	if err != nil {
		return nil, err
	}
	after, err := readCounters(ctx, s)
	if err != nil {
		return nil, err
	}
	trials := make([]result.Trial, len(s))
	for i, c := range s {
		trials[i] = judge(c.Path, frames[i], after[i].Since(before[i]))
	}
	return trials, nil
}

// warmUp sends to every destination once after a router has changed. IPv6
// allocates on a route's first use, which a running router has long behind it.
func (v *visit) warmUp(ctx context.Context, s sitting) error {
	probes := 0
	for _, c := range s {
		if !c.station.warm[c.traffic] {
			probes = max(probes, block, len(c.traffic.workingSet))
			c.station.warm[c.traffic] = true
		}
	}
	if probes == 0 {
		return nil
	}
	_, err := v.probe(ctx, s, probes, func(c *cell) []trafficgen.Target { return c.traffic.workingSet })
	return err
}

func (v *visit) probeRound(ctx context.Context, s sitting, round int) ([]trafficgen.Result, error) {
	return v.probe(ctx, s, v.profile.Probes, func(c *cell) []trafficgen.Target { return c.traffic.slice(round, v.profile.Probes) })
}

func (v *visit) probe(ctx context.Context, s sitting, probes int, targets func(*cell) []trafficgen.Target) ([]trafficgen.Result, error) {
	return v.probeAndWait(ctx, s, probes, 0, targets)
}

// probeAndWait gives frames so long to come back; 0 leaves that to the generator.
func (v *visit) probeAndWait(ctx context.Context, s sitting, probes int, drain time.Duration, targets func(*cell) []trafficgen.Target) ([]trafficgen.Result, error) {
	request := trafficgen.Workload{
		Plan: trafficgen.Plan{Probes: probes, ProbeRate: float64(v.profile.ProbeRate), Drain: drain, Block: block},
	}
	if cpu := v.profile.Tuning.TesterCPU; cpu != nil {
		request.Plan.CPUs = []int{*cpu}
	}
	for _, c := range s {
		request.Streams = append(request.Streams, c.frames(targets(c)))
	}
	return agent.Send.Call(ctx, v.bed.Tester, request)
}

func readCounters(ctx context.Context, s sitting) ([]offload.Counters, error) {
	counters := make([]offload.Counters, len(s))
	for i, c := range s {
		if c.Path == profiles.External {
			continue
		}
		reading, err := agent.Read.Call(ctx, c.station.Agent, agent.ReadRequest{Path: c.Path})
		if err != nil {
			return nil, err
		}
		counters[i] = reading.Counters
	}
	return counters, nil
}
