package harness

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// strayWait is how long a frame that may well not come back is waited for.
const strayWait = 100 * time.Millisecond

// disproved is the error of a path that forwards wrongly. Its cells are invalid.
type disproved struct{ error }

// A tableCheck is what frames have shown of a router's table.
type tableCheck struct {
	addresses int    // that went the right way; zero if the check proves nothing
	finding   string // what it could not show
	err       error  // why an external router is not measured
}

const lostAtRandom = "Frames were lost at random, so the edges of routes could not all be checked."

var errSilent = errors.New("nothing came back")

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
	if v.bed.Generator != nil {
		c.station.checked[c.edgeKey()] = tableCheck{finding: "With an Open Traffic Generator the edges of routes are not checked."}
		return nil
	}
	edges := c.table.routes.Edges(routes.Family(c.Family), max(v.profile.Probes/4, 64), uint64(v.profile.Seed))
	if len(edges) == 0 { // a default route has none
		return nil
	}
	var covered, uncovered []trafficgen.Target
	for _, addr := range edges {
		if route, ok := c.table.matcher().Match(addr); ok {
			covered = append(covered, trafficgen.Target{Addr: addr, NextHop: offload.NextHopMAC(route)})
		} else {
			uncovered = append(uncovered, trafficgen.Target{Addr: addr})
		}
	}
	all, err := v.expectEach(ctx, c, covered)
	if errors.Is(err, errSilent) { // the trial, with its counters, can better say why
		return nil
	}
	if err == nil {
		err = v.expectNone(ctx, c, uncovered)
	}
	if err != nil {
		return err
	}
	if all {
		c.station.checked[c.edgeKey()] = tableCheck{addresses: len(covered) + len(uncovered)}
	} else {
		c.station.checked[c.edgeKey()] = tableCheck{finding: lostAtRandom}
	}
	return nil
}

// expectEach reports whether every target came back. After a loss it closes in
// on an address that is always lost, as under a wrong table. A link that loses
// frames at random has none; its loss is for the trials to measure.
func (v *visit) expectEach(ctx context.Context, c *cell, targets []trafficgen.Target) (all bool, err error) {
	const alwaysLost = 4
	maxSends := 3*bits.Len(uint(len(targets))) + alwaysLost // closing in takes up to two for each halving
	suspects, lostAlone := [][]trafficgen.Target{targets}, 0
	for sends := 0; len(targets) > 0 && len(suspects) > 0; sends++ {
		if sends == maxSends {
			return false, nil
		}
		some := suspects[0]
		frames, err := v.probeEach(ctx, c, some, strayWait)
		switch {
		case err != nil:
			return false, err
		case sends == 0 && frames.Lost == frames.Sent:
			return false, errSilent
		case frames.Status == trafficgen.Invalid && frames.Received+frames.Corrupted > 0:
			return false, disproved{fmt.Errorf("at the edges of routes: %s", frames.Reason)}
		case frames.Lost == 0:
			suspects, lostAlone = suspects[1:], 0
		case len(some) > 1:
			suspects = slices.Replace(suspects, 0, 1, some[:len(some)/2], some[len(some)/2:])
		case lostAlone+1 == alwaysLost:
			route, _ := c.table.matcher().Match(some[0].Addr)
			return false, disproved{fmt.Errorf("no frame to %s came back, though the route %s covers it", some[0].Addr, route)}
		default:
			lostAlone++
		}
	}
	return true, nil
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
