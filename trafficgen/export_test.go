package trafficgen

import (
	"context"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen/internal/frame"
)

// OpenOn is Open with the timestamp ioctls answered by the test.
var OpenOn = open

// ProbeWithoutLooking sends n probes before it reads any, like a tester that cannot keep up.
func (g *Generator) ProbeWithoutLooking(ctx context.Context, n int) ([]Result, error) {
	return runTrials(Plan{Probes: n}, []*Generator{g}, func(trials []*trial) error {
		for range n {
			if _, err := trials[0].prober.send(probe{}, false); err != nil {
				return err
			}
		}
		return drain(ctx, minLinger, trials[0].prober)
	})
}

// PauseAt holds the first sending thread up once, when it comes to that frame of a load.
func (g *Generator) PauseAt(seq uint64, pause time.Duration) error {
	err := g.openQueues()
	if err == nil {
		g.queues[0].engine = &pausing{g.queues[0].engine, seq, pause}
	}
	return err
}

type pausing struct {
	engine
	at    uint64
	pause time.Duration
}

func (p *pausing) Send(stream *frame.Stream, first uint64, n int) (int, error) {
	if first >= p.at {
		time.Sleep(p.pause)
		p.pause = 0
	}
	return p.engine.Send(stream, first, n)
}
