package harness

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/profiles"
)

// A runner is one run under way.
type runner struct {
	profile profiles.Profile
	opts    Options
	tables  []*table
	devices []*device
	record  *record
	left    error      // why beds of a resumed run were passed over
	random  *rand.Rand // orders boots and cells
}

// newRunner checks all input, and changes nothing.
func newRunner(p *profiles.Profile, opts Options) (*runner, error) {
	r := &runner{profile: *p, opts: opts, random: rand.New(rand.NewPCG(uint64(p.Seed), 0))}
	if err := r.plan(); err != nil {
		return nil, errs.Input(err)
	}
	return r, nil
}

func (r *runner) plan() (err error) {
	if err := checkDir(r.opts.Dir, r.opts.Resume); err != nil {
		return err
	}
	if r.devices, err = r.listDevices(); err != nil {
		return err
	}
	r.step("reading tables")
	if r.tables, err = openTables(&r.profile, r.opts.Table); err != nil {
		return err
	}
	if err := multiply(&r.profile, r.tables, r.devices); err != nil {
		return err
	}
	// The run holds every device, also those whose turn comes after a recabling.
	whole := r.describe()
	if r.devices, err = selectDevices(r.devices, r.opts.Only); err != nil {
		return err
	}
	r.record, err = openRecord(r.opts, &r.profile, whole, r.devices)
	return err
}

// prepare fetches and checks what the beds need, so that no run stops for it halfway.
func (r *runner) prepare(ctx context.Context) error {
	if !agentHooked.Load() {
		return errors.New("the program must call harness.ServeAgent before harness.Run")
	}
	for i, d := range r.devices {
		if err := d.builder.Prepare(ctx, i == 0); err != nil {
			return err
		}
	}
	return nil
}

// measureDevice boots anew for every round where there are boots to compare, in
// a new order each time: a boot's memory layout and the hour are part of its figures.
func (r *runner) measureDevice(ctx context.Context, d *device) (err error) {
	// The device is put back even after an interrupt.
	defer func() { err = errors.Join(err, d.builder.Close(context.WithoutCancel(ctx))) }()

	defer func() {
		if err == nil || r.record.written { // refused input leaves no run directory
			err = errors.Join(err, r.endUnsupported(context.WithoutCancel(ctx), d))
		}
	}()

	shifts := d.shifts()
	if len(shifts) == 1 {
		return r.visit(ctx, shifts[0], 1, r.profile.Rounds)
	}
	for round := 1; round <= r.profile.Rounds; round++ {
		r.random.Shuffle(len(shifts), func(i, j int) { shifts[i], shifts[j] = shifts[j], shifts[i] })
		for _, s := range shifts {
			if err := r.visit(ctx, s, round, round); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) step(step string) { r.progress(step, 0, 0) }

func (r *runner) progress(step string, done, total int) {
	if r.opts.Progress != nil {
		r.opts.Progress(step, done, total)
	}
}
