package harness

import (
	"context"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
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
	doubt          time.Duration // tester may be off by this, either way
}

// compareClocks reads the router's clock between two readings of the tester's. So
// the doubt is a bound, however unequal the ways there and back may be.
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
		if doubt := (after.Now - before.Now + 1) / 2; round == 0 || doubt < best.doubt {
			best = clockPair{router: at.Now, tester: before.Now + doubt, doubt: doubt}
		}
	}
	return best, nil
}

// clocks relates the two between a comparison before a trial and one after it,
// which takes out a steady drift.
type clocks struct{ before, after clockPair }

func (c clocks) byTester(router time.Duration) time.Duration {
	first, last := c.before.tester-c.before.router, c.after.tester-c.after.router
	progress := float64(router-c.before.router) / float64(c.after.router-c.before.router)
	return router + first + time.Duration(progress*float64(last-first))
}

func (c clocks) doubt() time.Duration { return max(c.before.doubt, c.after.doubt) }
