package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/fwdbench/fwdbench/harness/internal/testbed"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/offload"
)

// A visit is the life of one bed, in which some rounds of one boot are measured.
type visit struct {
	*runner
	boot        *boot
	first, last int // rounds
	cells       []*cell

	bed         *testbed.Bed
	stations    []*station
	competition competition
}

// visit fails only if the run must end. A bed that cannot be had costs its own cells.
func (r *runner) visit(ctx context.Context, s shift, first, last int) (err error) {
	v := &visit{runner: r, boot: s.boot, first: first, last: last, cells: pending(s.cells, first, last)}
	if len(v.cells) == 0 {
		return nil
	}
	defer func() { err = errors.Join(err, v.close()) }()
	if err := v.open(ctx); err != nil || v.cells == nil {
		return err
	}
	before := v.readCPUs(ctx)
	if err := v.measure(ctx); err != nil {
		return err
	}
	return v.recordCompetition(before, v.readCPUs(ctx))
}

// open builds the bed, ends the cells that it cannot measure, and installs the
// tables that will stay.
func (v *visit) open(ctx context.Context) error {
	err := v.openBed(ctx)
	if err == nil {
		err = v.takeFacts(ctx)
	}
	if errors.Is(err, errs.ErrInput) && !v.record.written {
		return errs.Input(err)
	}
	if err != nil && slices.ContainsFunc(v.cells, func(c *cell) bool { return c.stored }) {
		v.leave(err)
		return ctx.Err()
	}
	for _, c := range v.cells {
		cause := err
		if cause == nil {
			cause = v.check(ctx, c)
		}
		if cause != nil {
			if err := v.end(ctx, c.firstMissing(v.first, v.last), cause, c); err != nil {
				return err
			}
		}
	}
	if v.boot.device.builder.Properties().SideBySide {
		v.programAll(ctx)
	}
	return ctx.Err()
}

// leave passes over a bed that a resumed run cannot have. A failed round would take away
// the figures of the earlier ones, and for good if the router has changed since.
func (v *visit) leave(cause error) {
	for _, c := range v.cells {
		c.ended = true
	}
	v.cells = nil
	v.left = errors.Join(v.left, fmt.Errorf("no rounds were added for %s: %s", v.boot.device.label, cause.Error()))
}

func (v *visit) openBed(ctx context.Context) (err error) {
	builder := v.boot.device.builder
	step := fmt.Sprintf("building the %s bed for %s", builder.Properties().Kind, v.boot.device.label)
	if boot := v.boot.String(); boot != "" {
		step += ": " + boot
	}
	v.step(step)

	seats := v.boot.seats(v.cells)
	if v.bed, err = builder.Open(ctx, v.order(v.boot, len(seats))); err != nil {
		return err
	}
	for i, cells := range seats {
		s := &station{Router: v.bed.Routers[i], warm: map[*traffic]bool{}, checked: map[edgeKey]tableCheck{}}
		if s.Agent == nil {
			s.device.MAC = s.GatewayMAC
		} else if err := v.openRouter(ctx, s, offload.Variant(cells[0].Variant)); err != nil {
			return fmt.Errorf("setting up a router: %w", err)
		}
		v.stations = append(v.stations, s)
		for _, c := range cells {
			c.station = s
		}
	}
	return nil
}

// programAll installs the tables of routers that keep theirs, all at once. A
// router remembers a failure, and its first trial reports it.
func (v *visit) programAll(ctx context.Context) {
	var wg sync.WaitGroup
	for _, s := range v.stations {
		i := slices.IndexFunc(v.cells, func(c *cell) bool { return c.station == s && !c.ended && !methodOf(c).installs })
		if i < 0 {
			continue
		}
		c := v.cells[i]
		v.step(fmt.Sprintf("installing %s for the %s path", c.Table, c.routerPath()))
		wg.Go(func() { _ = s.program(ctx, c) })
	}
	wg.Wait()
}

func (v *visit) close() error {
	if v.bed == nil {
		return nil
	}
	return v.bed.Close()
}
