package harness

import (
	"context"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
)

// A method is how one kind of cell is measured.
type method struct {
	measure string
	// cells multiplies a workload by the method's own dimensions, and names each.
	cells func(p *profiles.Profile, workload cell, paths []string) []*cell
	// check says why the router cannot do it at all.
	check func(*visit, context.Context, *cell) error
	// ready brings the router to the cell's starting state.
	ready func(*visit, context.Context, *cell) error
	// sit measures one round of a sitting, and returns a trial for each cell.
	sit func(v *visit, ctx context.Context, s sitting, round int) ([]result.Trial, error)
	// seconds guesses the length of one trial, for a dry run.
	seconds func(*profiles.Profile, *cell, pace) float64

	// alone gives each cell a sitting of its own, also where routers stand side by side.
	alone bool
	// installs is set where installing the table is what is measured.
	installs bool
	// external allows it on a router that someone else has set up, where
	// checkExternal takes the place of check and ready.
	external bool
}

// methods is in the order of measuring. Those that need the throughput follow it.
var methods = []method{
	latencyMethod, lookupMethod,
	throughputMethod, loadedLatencyMethod, lossCurveMethod,
	churnMethod, installMethod, capacityMethod,
}

func methodOf(c *cell) method {
	for _, m := range methods {
		if m.measure == c.Measure {
			return m
		}
	}
	panic("no method measures " + c.Measure)
}
