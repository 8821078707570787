package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/bed"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
)

// A runner is one run under way.
type runner struct {
	profile profiles.Profile
	opts    Options
	tables  []*table
	cells   []*cell
	builder bed.Builder

	bed      *bed.Bed
	stations []*station
	out      *result.Writer
}

func (r *runner) step(step string) { r.progress(step, 0, 0) }

func (r *runner) progress(step string, done, total int) {
	if r.opts.Progress != nil {
		r.opts.Progress(step, done, total)
	}
}

// open builds the bed, starts the run directory and installs the tables.
func (r *runner) open(ctx context.Context) error {
	started := time.Now()
	r.step("building the " + r.profile.Bed.Kind + " bed")
	if err := r.openBed(ctx); err != nil {
		return err
	}
	run, err := r.describe(ctx)
	if err != nil {
		return err
	}
	run.Started = started.UTC()
	if run.Calibration, err = r.calibrate(ctx); err != nil {
		return err
	}
	if r.out, err = result.Create(r.opts.Dir, run); err != nil {
		return err
	}
	for _, c := range r.cells {
		if err := r.check(ctx, c); err != nil {
			if err := r.end(ctx, c, 1, err); err != nil {
				return err
			}
		}
	}
	if r.builder.SideBySide() {
		r.programAll(ctx)
	}
	return ctx.Err()
}

// openBed gives each table on each path a router of its own where the bed can.
// Two paths on one table would warm the caches for each other.
func (r *runner) openBed(ctx context.Context) error {
	type seat struct {
		table *table
		path  string
	}
	seats := map[seat]*station{}
	for _, c := range r.cells {
		var s seat
		if r.builder.SideBySide() {
			s = seat{c.table, c.routerPath()}
		}
		if seats[s] == nil {
			seats[s] = &station{}
			r.stations = append(r.stations, seats[s])
		}
		c.station = seats[s]
	}

	const ethernetOverhead = 18
	mtu := max(1500, slices.Max(r.profile.FrameSizes)-ethernetOverhead)
	var err error
	if r.bed, err = bed.Open(ctx, r.builder, len(r.stations), mtu); err != nil {
		return err
	}
	for i, s := range r.stations {
		s.Router = r.bed.Routers[i]
		if s.device, err = s.Agent.OpenRouter(ctx, s.Ports); err != nil {
			return fmt.Errorf("setting up a router: %w", err)
		}
	}
	return nil
}

// describe gathers the content of run.json.
func (r *runner) describe(ctx context.Context) (*result.Run, error) {
	first := r.stations[0]
	boot := result.Boot{
		Device: first.device.Driver, Bed: r.profile.Bed.Kind,
		Driver: first.device.Driver, Firmware: first.device.Firmware,
		Cores: r.bed.Cores, Emulated: r.bed.Emulated,
	}
	var err error
	if boot.Machine, err = first.Agent.Describe(ctx); err != nil {
		return nil, err
	}
	run := &result.Run{Profile: r.profile}
	if run.Tester, err = r.bed.Tester.Describe(ctx); err != nil {
		return nil, err
	}
	boot.Host, boot.CPU = run.Tester.Host, cmp.Or(r.bed.CPU, boot.CPU)
	run.Boots = []result.Boot{boot}

	if build, ok := debug.ReadBuildInfo(); ok {
		run.Version = build.Main.Version
	}
	for _, t := range r.tables {
		run.Tables = append(run.Tables, t.Table)
	}
	for _, c := range r.cells {
		run.Cells = append(run.Cells, c.Cell)
	}
	return run, nil
}

// programAll installs the tables of routers that keep theirs, all at once. A
// router remembers a failure, and its first trial reports it.
func (r *runner) programAll(ctx context.Context) {
	var wg sync.WaitGroup
	for _, s := range r.stations {
		i := slices.IndexFunc(r.cells, func(c *cell) bool { return c.station == s && !c.ended })
		if i < 0 {
			continue
		}
		c := r.cells[i]
		r.step(fmt.Sprintf("installing %s for the %s path", c.Table, c.routerPath()))
		wg.Go(func() { _ = s.program(ctx, c) })
	}
	wg.Wait()
}

func (r *runner) close() error {
	var errs []error
	if r.out != nil {
		errs = append(errs, r.out.Close())
	}
	if r.bed != nil {
		errs = append(errs, r.bed.Close())
	}
	return errors.Join(errs...)
}
