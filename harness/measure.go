package harness

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// A method is how one kind of cell is measured.
type method struct {
	// check says why the router cannot do it at all.
	check func(context.Context, *cell) error
	// ready brings a programmed router to the cell's starting state.
	ready func(context.Context, *cell) error
	// sit measures one round of a sitting, and returns a trial for each cell.
	sit func(ctx context.Context, s sitting, round int) ([]result.Trial, error)
}

func (r *runner) method(measure string) method {
	if measure == result.Lookup {
		return method{openTimer, func(context.Context, *cell) error { return nil }, r.timeLookups}
	}
	return method{checkPath, activatePath, r.timeFrames}
}

// noRoutes is the reason for a cell whose table lacks its family.
type noRoutes routes.Family

func (f noRoutes) Error() string      { return fmt.Sprintf("the table has no IPv%d routes", int(f)) }
func (noRoutes) Is(target error) bool { return target == errors.ErrUnsupported }

func (r *runner) check(ctx context.Context, c *cell) error {
	if c.traffic == nil {
		return noRoutes(c.Family)
	}
	return r.method(c.Measure).check(ctx, c)
}

// measure runs all rounds of one measurement before the next. Lookups between
// the rounds of latency would warm the caches of one router and not another's.
func (r *runner) measure(ctx context.Context) error {
	random := rand.New(rand.NewPCG(uint64(r.profile.Seed), 0))
	rounds := r.profile.Rounds
	for i, measure := range r.profile.Measure {
		for round := 1; round <= rounds; round++ {
			cells := slices.DeleteFunc(slices.Clone(r.cells), func(c *cell) bool { return c.ended || c.Measure != measure })
			if len(cells) == 0 {
				break
			}
			r.progress(fmt.Sprintf("%s, round %d of %d", measure, round, rounds), i*rounds+round-1, len(r.profile.Measure)*rounds)
			for _, s := range schedule(cells, r.builder.SideBySide(), random) {
				if err := r.sit(ctx, r.method(measure), s, round); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// sit measures a sitting and stores its trials. It fails only if the run must end.
func (r *runner) sit(ctx context.Context, m method, all sitting, round int) error {
	var s sitting
	for _, c := range all {
		err := c.station.program(ctx, c)
		if err == nil {
			err = m.ready(ctx, c)
		}
		if err == nil {
			s = append(s, c)
		} else if err := r.end(ctx, c, round, err); err != nil {
			return err
		}
	}
	if len(s) == 0 {
		return nil
	}

	trials, failure := m.sit(ctx, s, round)
	for i, c := range s {
		var err error
		if failure != nil {
			err = r.end(ctx, c, round, failure)
		} else {
			trials[i].Installed = new(c.station.programmed[c.routerPath()])
			err = r.store(c, round, trials[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// end records why a cell cannot be measured, and takes it out of later rounds.
// An interruption is no fact about the cell, and ends the run instead.
func (r *runner) end(ctx context.Context, c *cell, round int, cause error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.ended = true
	trial := result.Trial{Status: result.Failed, Reason: cause.Error()}
	if errors.Is(cause, errors.ErrUnsupported) {
		trial.Status = result.Unsupported
	}
	return r.store(c, round, trial)
}

func (r *runner) store(c *cell, round int, trial result.Trial) error {
	trial.Cell, trial.Round, trial.Time = c.Name, round, time.Now().UTC()
	return r.out.Append(trial)
}
