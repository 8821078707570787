package harness

import (
	"context"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/machine"
	"github.com/fwdbench/fwdbench/harness/result"
)

// readCPUs takes a reading on each real machine of the bed: this one, or a
// lab's hosts. One that cannot be had is left out, as its trials tell why.
func (v *visit) readCPUs(ctx context.Context) map[*agent.Client]machine.CPUUse {
	readings := map[*agent.Client]machine.CPUUse{}
	switch {
	case slices.Contains(v.profile.Measure, result.Throughput):
		// The router's polling threads end with each trial, and would pass for other programs.
	case v.opts.Lab == nil:
		if use, err := machine.Local.CPUUse(agent.Name); err == nil {
			readings[nil] = use
		}
	case len(v.stations) > 0:
		for _, client := range []*agent.Client{v.bed.Tester, v.stations[0].Agent} {
			if client == nil {
				continue
			}
			if use, err := client.CPUUse(ctx); err == nil {
				readings[client] = use
			}
		}
	}
	return readings
}

// recordCompetition keeps the largest share that other programs have taken.
func (v *visit) recordCompetition(before, after map[*agent.Client]machine.CPUUse) error {
	boot := v.record.run.Boots[v.boot.index]
	for where, start := range before {
		end, ok := after[where]
		if !ok {
			continue
		}
		if share, ok := end.CompetingSince(start); ok && (boot.CompetingCPU == nil || share > *boot.CompetingCPU) {
			boot.CompetingCPU = &share
		}
	}
	return v.record.setBoot(v.boot.index, boot)
}
