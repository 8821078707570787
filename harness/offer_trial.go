package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/host"
	"github.com/fwdbench/fwdbench/harness/internal/search"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// loadMethod completes a method whose cells are measured one by one on a rig.
func loadMethod(m method, measure func(r *rig, ctx context.Context, round int) (result.Trial, error)) method {
	m.check, m.ready, m.alone, m.external = (*visit).checkLoad, (*visit).activatePath, true, true
	m.sit = func(v *visit, ctx context.Context, s sitting, round int) ([]result.Trial, error) {
		r := &rig{visit: v, cell: s[0]}
		var trial result.Trial
		err := r.open(ctx)
		if err == nil {
			before := v.readCPUs(ctx)
			trial, err = measure(r, ctx, round)
			v.noteCompetition(before, v.readCPUs(ctx)) // while the router's threads still exist
			addFindings(&trial, r.findings)
		}
		return []result.Trial{trial}, cmp.Or(err, r.close(ctx))
	}
	return m
}

// loadCells multiplies a workload by frame sizes, paths, cores and the loads, if any.
func loadCells(p *profiles.Profile, workload cell, paths []string, loads ...int) (cells []*cell) {
	for _, c := range onEachPath(p, workload, paths, workload.Measure+"/") {
		counts := p.Throughput.Cores
		if len(counts) == 0 || c.Path == profiles.External {
			counts = []int{0}
		}
		for _, cores := range counts {
			c := *c
			if c.Cores = cores; cores > 0 {
				c.Name += fmt.Sprintf("/%d-core", cores)
			}
			if loads == nil {
				cells = append(cells, &c)
			}
			for _, load := range loads {
				c := c
				c.LoadPercent, c.Name = load, fmt.Sprintf("%s/%d%%", c.Name, load)
				cells = append(cells, &c)
			}
		}
	}
	return cells
}

func (v *visit) checkLoad(ctx context.Context, c *cell) error {
	if v.profile.CountInstructions {
		return unsupported("a guest that counts instructions has no clock to measure a rate by")
	}
	if c.Cores > 0 && !inHardware(c.Path) {
		if _, err := v.routerCPUs(ctx, c); err != nil {
			return err
		}
	}
	return v.checkPath(ctx, c)
}

// A rig is a cell's router while it is set up for load. It is taken down after
// each trial, since the same router also serves cells that it would disturb.
type rig struct {
	*visit
	cell     *cell
	meter    host.Meter
	noCPU    string // why the meter watches nothing
	findings []string
}

func (r *rig) open(ctx context.Context) error {
	c, s := r.cell, r.cell.station
	if s.Agent == nil {
		r.noCPU = "an external router's CPU cannot be seen"
	} else if err := r.takeCores(ctx); err != nil {
		return err
	} else if err := s.activate(ctx, c.Path); err != nil {
		return err
	}
	if s.warm[c.traffic] {
		return nil
	}

	// As for idle latency, but on the cores that will forward.
	s.warm[c.traffic] = true
	rate := min(float64(r.profile.ProbeRate), r.highestRate())
	_, err := r.trial(ctx, rate, time.Duration(float64(max(c.WorkingSet, block))/rate*float64(time.Second)))
	if err != nil {
		return fmt.Errorf("warming up: %w", err)
	}
	return nil
}

func (r *rig) close(ctx context.Context) error {
	if r.cell.station.Agent == nil {
		return r.endTesterLoad(ctx)
	}
	return errors.Join(r.releaseCores(ctx), r.endTesterLoad(ctx))
}

func (r *rig) lineRate() float64 { return r.record.run.Boots[r.boot.index].LineRate(r.cell.FrameSize) }

// highestRate is infinite where neither the line nor the profile sets one.
func (r *rig) highestRate() float64 {
	return min(cmp.Or(float64(r.profile.Throughput.MaxRate), math.Inf(1)), cmp.Or(r.lineRate(), math.Inf(1)))
}

// A step is one load, judged.
type step struct {
	result.Trial
	frames trafficgen.Result
	cpu    *result.CPUTime // nil if the meter watches nothing
}

// trial offers one load between two readings of the router, and judges it.
func (r *rig) trial(ctx context.Context, rate float64, duration time.Duration) (step, error) {
	duration = search.RoundUp(duration, r.bed.Source().Granularity())
	before, err := r.read(ctx)
	if err != nil {
		return step{}, err
	}
	frames, err := r.offer(ctx, r.cell, rate, duration)
	if err != nil {
		return step{}, err
	}
	after, err := r.read(ctx)
	if err == nil && frames.Lost > 0 {
		after, err = r.awaitEmptyQueues(ctx, after)
	}
	if err != nil {
		return step{}, err
	}

	if err := r.rest(ctx); err != nil {
		return step{}, err
	}

	trial := judge(r.cell.Path, frames, after.Counters.Since(before.Counters))
	if trial.Status == result.Failed && r.cell.Measure != result.LoadedLatency {
		// All that it lacks is a timed probe, and an overloaded router may drop every one.
		trial.Status, trial.Reason = result.OK, ""
	}
	if r.meter.Cores() == 0 {
		return step{trial, frames, nil}, nil
	}
	return step{trial, frames, &result.CPUTime{
		Busy: max(0, after.Busy.Time-before.Busy.Time), Method: after.Busy.Method,
		Cores: r.meter.Cores(), Duration: duration, Frames: frames.Sent - frames.Lost,
	}}, nil
}

// rest lets the router settle after a load, as RFC 2544 section 23 asks.
func (r *rig) rest(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-time.After(time.Duration(r.profile.Throughput.Rest)):
	}
	return ctx.Err()
}

func (r *rig) read(ctx context.Context) (agent.Reading, error) {
	if r.cell.station.Agent == nil {
		return agent.Reading{}, nil
	}
	return agent.Read.Call(ctx, r.cell.station.Agent, agent.ReadRequest{Path: r.cell.Path, Meter: r.meter})
}

// awaitEmptyQueues lets an overloaded router work off its backlog, which in the
// next trial would pass for someone else's traffic.
func (r *rig) awaitEmptyQueues(ctx context.Context, last agent.Reading) (agent.Reading, error) {
	const interval, patience = 10 * time.Millisecond, 10 * time.Second
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		time.Sleep(interval)
		now, err := r.read(ctx)
		if err != nil || now.Counters == last.Counters {
			return last, err
		}
		last = now
	}
	return last, nil
}

// addFindings keeps each once.
func addFindings(t *result.Trial, findings []string) {
	for _, finding := range findings {
		if !slices.Contains(t.Findings, finding) {
			t.Findings = append(t.Findings, finding)
		}
	}
}
