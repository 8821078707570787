package churn

import (
	"context"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/trial"
)

// clockRounds is how often clocks are compared, of which the quickest counts.
const clockRounds = 50

type clockReader func(context.Context) (agent.Clock, error)

func clockOf(c *agent.Client) clockReader {
	return func(ctx context.Context) (agent.Clock, error) {
		reading, err := agent.Read.Call(ctx, c, agent.ReadRequest{})
		return reading.Clock, err
	}
}

// A clockPair is one moment by the router's clock and by the tester's.
type clockPair struct {
	router, tester time.Duration
	uncertainty    time.Duration // tester may be off by this, either way
}

// compareClocks reads the router's clock between two readings of the tester's. So
// the uncertainty is a bound, however unequal the ways there and back may be.
func compareClocks(ctx context.Context, router, tester clockReader) (best clockPair, err error) {
	for round := range clockRounds {
		var readings [3]agent.Clock
		for i, read := range []clockReader{tester, router, tester} {
			if readings[i], err = read(ctx); err != nil {
				return best, err
			}
		}
		before, at, after := readings[0], readings[1], readings[2]
		if at.ID != "" && at.ID == before.ID {
			return clockPair{router: at.Now, tester: at.Now}, nil
		}
		if uncertainty := (after.Now - before.Now + 1) / 2; round == 0 || uncertainty < best.uncertainty {
			best = clockPair{router: at.Now, tester: before.Now + uncertainty, uncertainty: uncertainty}
		}
	}
	return best, nil
}

// clocks relates the two between a comparison before a trial and one after it,
// which takes out a steady drift.
type clocks struct{ trial.Readings[clockPair] }

func (c clocks) byTester(router time.Duration) time.Duration {
	first, last := c.Before.tester-c.Before.router, c.After.tester-c.After.router
	progress := float64(router-c.Before.router) / float64(c.After.router-c.Before.router)
	return router + first + time.Duration(progress*float64(last-first))
}

func (c clocks) uncertainty() time.Duration { return max(c.Before.uncertainty, c.After.uncertainty) }
