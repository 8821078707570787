package harness

import (
	"context"
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/store"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/profiles"
)

var (
	installMethod  = installing(result.Install, (*visit).timeInstall)
	capacityMethod = installing(result.Capacity, (*visit).fill)
)

// installing returns a method whose trials each start with an empty router.
func installing(measure string, trial func(*visit, context.Context, *cell) (result.Trial, error)) method {
	return method{
		measure: measure,
		cells:   installCells,
		check:   (*visit).checkPath,
		ready:   func(_ *visit, ctx context.Context, c *cell) error { return c.station.empty(ctx) },
		sit: func(v *visit, ctx context.Context, s sitting, _ int) ([]result.Trial, error) {
			t, err := trial(v, ctx, s[0])
			return []result.Trial{t}, err
		},
		seconds: func(_ *profiles.Profile, c *cell, pace pace) float64 {
			return 3 * float64(size(c.table.routes)) * pace.route
		},
		alone:    true,
		installs: true,
	}
}

// installCells takes one workload for each table and family, on a plain router, as
// no lookup is timed.
func installCells(p *profiles.Profile, workload cell, paths []string) (cells []*cell) {
	first := result.Variant{FIBRule: p.FIBRules[0], IgnoreLinkdown: p.IgnoreLinkdown[0], NextHopDown: p.NextHops[0] == "down"}
	if workload.Destinations != p.Destinations[0] || workload.WorkingSetLimit != p.WorkingSets[0] || workload.Variant != first {
		return nil
	}
	workload.Destinations, workload.WorkingSet, workload.WorkingSetLimit, workload.Variant = "", 0, 0, result.Variant{}
	for _, path := range paths {
		c := workload
		c.Path, c.Name = path, fmt.Sprintf("%s/%s/%s/ipv%d", c.Measure, path, c.Table, c.Family)
		cells = append(cells, &c)
	}
	return cells
}

// timeInstall installs the cell's family alone, so that the time is its own.
func (v *visit) timeInstall(ctx context.Context, c *cell) (result.Trial, error) {
	one := *c
	one.table = tableOf(c.Table, c.table.routes.Only(routes.Family(c.Family)))
	return install(ctx, &one)
}

func install(ctx context.Context, c *cell) (result.Trial, error) {
	if err := c.station.program(ctx, c); err != nil {
		return result.Trial{}, err
	}
	installed := c.station.programmed[c.Path]
	t := result.Trial{Status: result.OK, Installed: store.Installed(installed), Findings: installed.Notes}
	if installed.Overflow != "" {
		t.Findings = append(t.Findings, fmt.Sprintf("The table does not fit: %s.", installed.Overflow))
	}
	return t, nil
}

// fill installs the whole table, whose families may share the device's room, and
// after an overflow sees what becomes of frames to routes drawn evenly from it.
func (v *visit) fill(ctx context.Context, c *cell) (result.Trial, error) {
	t, err := install(ctx, c)
	if err != nil || t.Installed.Overflow == "" || v.boot.device.uncabled || v.bed.Generator != nil {
		return t, err
	}
	if err := c.station.activate(ctx, c.Path); err != nil {
		return t, err
	}
	traffic, err := newTraffic(c.table, routes.Family(c.Family), routes.Random, v.profile.Probes, uint64(v.profile.Seed))
	if err != nil {
		return t, err
	}
	before, err := readCounters(ctx, sitting{c})
	if err != nil {
		return t, err
	}
	frames, err := v.probeEach(ctx, c, traffic.workingSet, 0)
	if err != nil {
		return t, err
	}
	after, err := readCounters(ctx, sitting{c})
	if err != nil {
		return t, err
	}
	t.Capacity = &result.CapacityTrial{Sent: frames.Sent, Dropped: frames.Lost, Misrouted: frames.WrongNextHop}
	if c.Path != "kernel" {
		t.Capacity.Software = uint64(max(after[0].Since(before[0]).KernelForwarded, 0))
	}
	return t, nil
}
