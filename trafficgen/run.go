package trafficgen

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/trafficgen/internal/pace"
)

// Run follows the plan, waits for the frames to come back, and accounts for them.
// Frames of earlier runs that come back only now are ignored.
func (g *Generator) Run(ctx context.Context, plan Plan) (Result, error) {
	var results []Result
	var err error
	if plan.isLoad() {
		results, err = Together(ctx, plan, g)
	} else {
		results, err = Interleave(ctx, plan, maxProbes, g)
	}
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}

// Together runs the same load on several generators at the same moment, and
// returns a Result for each. Two generators with TX and RX exchanged load a router
// in both directions. The plan's CPUs go to their queues in order.
func Together(ctx context.Context, plan Plan, gens ...*Generator) ([]Result, error) {
	threads := 0
	for _, g := range gens {
		threads += g.config.Queues
	}
	plan, err := plan.resolve(threads)
	if err != nil {
		return nil, err
	}
	if !plan.isLoad() {
		return nil, errs.Inputf("only loads run together; interleave idle probes")
	}

	return runTrials(plan, gens, func(trials []*trial) error {
		group, ctx := errgroup.WithContext(ctx)
		gate, cpus := pace.NewGate(threads), plan.CPUs
		for _, t := range trials {
			for _, s := range t.senders {
				cpu := cpus[0]
				cpus = cpus[1:]
				group.Go(func() error {
					return pace.Pinned(cpu, func() error { return s.run(ctx, gate.Wait(ctx), plan.Drain) })
				})
			}
		}
		return group.Wait()
	})
}
