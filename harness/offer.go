package harness

import (
	"context"
	"math"
	"time"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// offer sends a steady load through the cell's router, at an infinite rate as
// fast as it can. Every trial under load comes through here.
func (v *visit) offer(ctx context.Context, c *cell, rate float64, duration time.Duration) (trafficgen.Result, error) {
	t := v.profile.Throughput
	config := c.frames(c.traffic.sequence)
	config.Engine, config.Queues, config.Flows = trafficgen.Engine(t.Engine), v.senders(c), t.Flows
	plan := trafficgen.Plan{Steady: true, Duration: duration, Drain: time.Duration(t.Drain), ProbeRate: v.probeRateUnderLoad(), CPUs: v.pinnedSenders(c)}
	if !math.IsInf(rate, 1) {
		plan.Rate = rate
	}
	if c.Measure == result.LoadedLatency && duration >= time.Duration(t.LatencyDuration) { // and not its warm-up
		plan.LeadIn = t.LeadIn()
	}
	results, err := v.bed.Source().Send(ctx, trafficgen.Workload{Streams: []trafficgen.Config{config}, Plan: plan})
	if err != nil {
		return trafficgen.Result{}, err
	}
	return results[0], nil
}

// probeRateUnderLoad spreads the profile's probes over a trial of latency, after its lead-in.
func (v *visit) probeRateUnderLoad() float64 {
	p := &v.profile
	sampled := time.Duration(p.Throughput.LatencyDuration) - p.Throughput.LeadIn()
	return min(float64(p.Probes)/sampled.Seconds(), float64(p.ProbeRate))
}

// senders returns the number of sending threads. A veth has no RSS: each thread
// feeds one of its queues, so every core of the router needs as many as the others.
func (v *visit) senders(c *cell) int {
	threads := v.profile.Throughput.Queues
	if c.Cores > 1 && c.station.onVeth() {
		return (threads + c.Cores - 1) / c.Cores * c.Cores
	}
	return threads
}

// pinnedSenders returns a CPU for each sending thread, from the profile's
// tester_cpu down, or nil if the generator is to choose.
func (v *visit) pinnedSenders(c *cell) (cpus []int) {
	if first := v.profile.Tuning.TesterCPU; first != nil {
		for i := range v.senders(c) {
			cpus = append(cpus, *first-i)
		}
	}
	return cpus
}
