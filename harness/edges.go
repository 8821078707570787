package harness

import (
	"context"
	"fmt"
	"time"

	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// strayWait is how long a frame that no route covers is given to come back.
const strayWait = 100 * time.Millisecond

// disproved is the error of a path that forwards wrongly. Its cells are invalid.
type disproved struct{ error }

// An edgeKey is what the correctness pass is run once for.
type edgeKey struct {
	table  *table
	path   string
	family int
}

func (c *cell) edgeKey() edgeKey { return edgeKey{c.table, c.Path, c.Family} }

// checkEdges is the correctness pass. Random destinations almost never fall at
// the ends of a route, which is where a compiled table goes wrong.
func (v *visit) checkEdges(ctx context.Context, c *cell) error {
	if _, done := c.station.checked[c.edgeKey()]; done {
		return nil
	}
	var covered, uncovered []trafficgen.Target
	for _, addr := range c.table.routes.Edges(routes.Family(c.Family), max(v.profile.Probes/4, 64), uint64(v.profile.Seed)) {
		if route, ok := c.table.matcher().Match(addr); ok {
			covered = append(covered, trafficgen.Target{Addr: addr, NextHop: offload.NextHopMAC(route)})
		} else {
			uncovered = append(uncovered, trafficgen.Target{Addr: addr})
		}
	}
	if err := v.expectEach(ctx, c, covered); err != nil {
		return err
	}
	if err := v.expectNone(ctx, c, uncovered); err != nil {
		return err
	}
	c.station.checked[c.edgeKey()] = len(covered) + len(uncovered)
	return nil
}

// expectEach tries again after a loss, which a wrong table repeats and a port
// that has just come up does not.
func (v *visit) expectEach(ctx context.Context, c *cell, targets []trafficgen.Target) error {
	const tries = 3
	for try := 1; len(targets) > 0; try++ {
		frames, err := v.probeEach(ctx, c, targets, 0)
		switch {
		case err != nil:
			return err
		case frames.Lost == 0 && frames.Status != trafficgen.Invalid:
			return nil
		case frames.Status == trafficgen.Invalid && (frames.Lost == 0 || try == tries):
			return disproved{fmt.Errorf("at the edges of routes: %s", frames.Reason)}
		case try == tries:
			return disproved{fmt.Errorf("%d of %d addresses at the edges of routes were not forwarded", frames.Lost, frames.Sent)}
		}
	}
	return nil
}

func (v *visit) expectNone(ctx context.Context, c *cell, targets []trafficgen.Target) error {
	if len(targets) == 0 {
		return nil
	}
	frames, err := v.probeEach(ctx, c, targets, strayWait)
	if back := frames.Received + frames.Corrupted; back > 0 {
		return disproved{fmt.Errorf("%d of %d addresses that no route covers were forwarded", back, frames.Sent)}
	}
	return err
}

// probeEach sends one frame to each target.
func (v *visit) probeEach(ctx context.Context, c *cell, targets []trafficgen.Target, drain time.Duration) (trafficgen.Result, error) {
	results, err := v.probeAndWait(ctx, sitting{c}, len(targets), drain, func(*cell) []trafficgen.Target { return targets })
	if err != nil {
		return trafficgen.Result{}, err
	}
	return results[0], nil
}
