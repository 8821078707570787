package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/store"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/errs"
)

type unsupported = errs.Unsupported

func (v *visit) check(ctx context.Context, c *cell) error {
	if c.traffic == nil {
		return unsupported(fmt.Sprintf("the table has no IPv%d routes", c.Family))
	}
	if err := v.checkGenerator(c); err != nil || v.boot.device.external() {
		return err
	}
	if err := cmp.Or(c.station.broken, checkVariant(c)); err != nil {
		return err
	}
	return methodOf(c).check(v, ctx, c)
}

// checkVariant refuses a variant that would change nothing, or lose every frame.
func checkVariant(c *cell) error {
	switch {
	case c.Variant == result.Variant{} || c.Algorithm == result.FIB:
		return nil
	case c.Path != "kernel" && c.Path != "xdp-fib" && c.Path != "switchdev":
		return unsupported(c.Path + c.Algorithm + " does not use the kernel's lookup, which rules and dead links bear on")
	case c.NextHopDown && !c.IgnoreLinkdown:
		return unsupported("unless it ignores routes whose link is down, the kernel sends every frame to the dead link")
	case c.NextHopDown && c.Measure == result.Churn:
		return unsupported("churn needs one route for each prefix, and a next hop that is down adds a second")
	}
	return nil
}

// measure runs all rounds of one measurement before the next. Lookups between
// the rounds of latency would warm the caches of one router and not another's.
func (v *visit) measure(ctx context.Context) error {
	for _, m := range methods {
		for round := v.first; round <= v.last; round++ {
			cells := slices.DeleteFunc(pending(v.cells, round, round), func(c *cell) bool { return c.Measure != m.measure })
			if len(cells) == 0 {
				continue
			}
			done, total := v.countTrials()
			v.progress(fmt.Sprintf("%s, round %d of %d", m.measure, round, v.profile.Rounds), done, total)
			for _, s := range schedule(cells, v.boot.device.builder.Properties().SideBySide && !m.alone, v.random) {
				if err := v.sit(ctx, m, s, round); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *runner) countTrials() (done, total int) {
	for _, d := range r.devices {
		for _, b := range d.boots {
			for _, c := range b.cells {
				if !c.ended {
					done, total = done+len(c.done), total+r.profile.Rounds
				}
			}
		}
	}
	return done, total
}

// sit measures a sitting and stores its trials. It fails only if the run must end.
func (v *visit) sit(ctx context.Context, m method, all sitting, round int) error {
	var s sitting
	for _, c := range all {
		if err := v.ready(ctx, m, c); err == nil {
			s = append(s, c)
		} else if err := v.end(ctx, round, err, c); err != nil {
			return err
		}
	}
	if len(s) == 0 {
		return nil
	}

	trials, err := v.withReference(ctx, m, s, round)
	if err != nil {
		return v.end(ctx, round, err, s...)
	}
	for i, c := range s {
		if installed, ok := c.station.programmed[c.routerPath()]; ok && trials[i].Installed == nil && (trials[i].Measured() || trials[i].Status == result.OK) {
			trials[i].Installed = store.Installed(installed)
			trials[i].Findings = append(trials[i].Findings, installed.Notes...)
		}
		if c.table.overflow != "" {
			trials[i].Sample = size(c.table.routes)
			trials[i].Findings = append(trials[i].Findings,
				fmt.Sprintf("The table does not fit (%s), so this was measured on a sample of %d routes.", c.table.overflow, trials[i].Sample))
		}
		check := c.station.checked[c.edgeKey()]
		if trials[i].CheckedAddresses = check.addresses; check.finding != "" {
			trials[i].Findings = append(trials[i].Findings, check.finding)
		}
		trials[i].Cell, trials[i].Round, trials[i].Time = c.Name, round, time.Now().UTC()
		c.done[round] = true
	}
	return v.record.add(trials...)
}

// ready brings the router to the cell's starting state, or sees that an external one is in it.
func (v *visit) ready(ctx context.Context, m method, c *cell) (err error) {
	if v.boot.device.external() {
		err = v.checkExternal(ctx, c)
	} else {
		err = m.ready(v, ctx, c)
	}
	if err != nil {
		return err
	}
	return v.measureGenerator(ctx, c)
}

// end records why cells cannot be measured, and takes them out of later rounds.
// An interruption is no fact about a cell, and ends the run instead.
func (r *runner) end(ctx context.Context, round int, cause error, cells ...*cell) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	status := result.Failed
	if errors.Is(cause, errors.ErrUnsupported) {
		status = result.Unsupported
	} else if errors.As(cause, new(disproved)) {
		status = result.Invalid
	}
	var trials []result.Trial
	for _, c := range cells {
		c.ended = true
		trials = append(trials, result.Trial{Cell: c.Name, Round: round, Time: time.Now().UTC(), Status: status, Reason: cause.Error()})
	}
	return r.record.add(trials...)
}

// endUnsupported gives a trial to each cell that the device needs no bed to refuse.
func (r *runner) endUnsupported(ctx context.Context, d *device) error {
	for _, b := range d.boots {
		for _, c := range b.cells {
			if c.unsupported == nil {
				continue
			}
			if err := r.end(ctx, 1, c.unsupported, c); err != nil {
				return err
			}
		}
	}
	return nil
}
