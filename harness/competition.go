package harness

import (
	"context"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/host"
)

// cpuReadings has one for each real machine of the bed: this one, or a lab's hosts.
type cpuReadings map[*agent.Client]host.CPUUse

// competition is what a visit has seen of other programs.
type competition struct {
	loaded cpuReadings // holds the kernel's threads that ended with a trial under load
	hidden bool        // some of those could not be seen, and would pass for other programs
	most   *float64
}

// readCPUs leaves out a reading that cannot be had, as its trials tell why.
func (v *visit) readCPUs(ctx context.Context) cpuReadings {
	readings := cpuReadings{}
	switch {
	case v.opts.Lab == nil:
		if use, err := host.Local.CPUUse(agent.Name); err == nil {
			readings[nil] = use
		}
	case len(v.stations) > 0:
		for _, client := range []*agent.Client{v.bed.Tester, v.stations[0].Agent} {
			if client == nil {
				continue
			}
			if reading, err := agent.Read.Call(ctx, client, agent.ReadRequest{CPUUse: true}); err == nil {
				readings[client] = reading.CPUUse
			}
		}
	}
	return readings
}

// noteCompetition takes the readings around one measurement under load. A long
// one counts by itself too: a visit of days would hide an hour's disturbance.
func (v *visit) noteCompetition(before, after cpuReadings) {
	const longEnough = 10 // seconds of all CPUs
	c := &v.competition
	for where, end := range after {
		if start, ok := before[where]; ok && end.Total-start.Total >= longEnough {
			c.note(end.CompetingSince(start))
		}
		if c.loaded == nil {
			c.loaded = cpuReadings{}
		}
		c.loaded[where] = end.WithThreadsOf(c.loaded[where])
	}
}

func (c *competition) note(share float64, known bool) {
	if known && (c.most == nil || share > *c.most) {
		c.most = &share
	}
}

// recordCompetition keeps the largest share that other programs have taken.
func (v *visit) recordCompetition(before, after cpuReadings) error {
	c, boot := &v.competition, v.record.run.Boots[v.boot.index]
	if c.hidden {
		return nil
	}
	for where, start := range before {
		if end, ok := after[where]; ok {
			c.note(end.WithThreadsOf(c.loaded[where]).CompetingSince(start))
		}
	}
	if boot.CompetingCPU != nil {
		c.note(*boot.CompetingCPU, true)
	}
	boot.CompetingCPU = c.most
	return v.record.setBoot(v.boot.index, boot)
}
