package harness

import (
	"context"
	"fmt"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/result"
)

// withReference measures cells between two timings of the fixed reference, which
// tell how fast the router's machine was at the time.
func (v *visit) withReference(ctx context.Context, m method, cells []*cell, round int) ([]result.Trial, error) {
	before, err := v.timeReference(ctx, cells[0])
	if err != nil {
		return nil, err
	}
	trials, err := m.sit(v, ctx, cells, round)
	if err != nil {
		return nil, err
	}
	after, err := v.timeReference(ctx, cells[0])
	for i := range trials {
		trials[i].Reference = (before + after) / 2
	}
	return trials, err
}

// timeReference returns zero for a machine that is not ours, or not real.
func (v *visit) timeReference(ctx context.Context, c *cell) (time.Duration, error) {
	if c.station.Agent == nil || v.bed.Emulated {
		return 0, nil
	}
	took, err := agent.TimeReference.Call(ctx, c.station.Agent, agent.None{})
	if err != nil {
		return 0, fmt.Errorf("timing the reference: %w", err)
	}
	return took, nil
}
