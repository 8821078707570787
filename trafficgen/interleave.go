package trafficgen

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/trafficgen/internal/pace"
)

// maxColdProbes is how many probes it takes to bring a router's code and state
// back into the caches, after other routers have had the CPU.
const maxColdProbes = 4

// Interleave runs the same plan of probes on several generators, and returns a
// Result for each. One thread sends block probes on each generator in turn, in a
// new random order each pass, so that the machine's drift falls on all alike.
// The plan's ProbeRate is that of the thread, and only one probe is out at a time:
// the next waits until it is back, or for up to ProbeTimeout.
//
// The first probes of a block (an eighth of it, at most four) pay for the change
// of router. They are counted and checked, but give no latency sample.
func Interleave(ctx context.Context, plan Plan, block int, gens ...*Generator) ([]Result, error) {
	plan, err := plan.resolve(1)
	switch {
	case err != nil:
		return nil, err
	case plan.isLoad():
		return nil, errs.Inputf("only idle probes can be interleaved")
	case block < 1:
		return nil, errs.Inputf("a block needs at least one probe")
	}
	return runTrials(plan, gens, func(trials []*trial) error {
		return pace.Pinned(plan.CPUs[0], func() error { return probeInTurn(ctx, plan, block, trials) })
	})
}

func probeInTurn(ctx context.Context, plan Plan, block int, trials []*trial) error {
	cold := 0
	if len(trials) > 1 {
		cold = min(block/8, maxColdProbes)
	}
	beat := metronome{interval: time.Duration(float64(time.Second) / plan.ProbeRate), due: pace.Now()}

	waits := make([]*probeWait, len(trials))
	for i, t := range trials {
		waits[i] = newProbeWait(t.prober, plan.Drain)
	}

	for left := plan.Probes; left > 0; left -= block {
		for _, i := range rand.Perm(len(trials)) {
			t, start := trials[i], beat.due
			for n := 0; n < min(block, left) && t.cutShort == nil; n++ {
				if err := beat.send(ctx, t.prober, n < cold); isPortFailure(err) {
					t.cutShort = err
					break
				} else if err != nil {
					return err
				}
				waits[i].await(ctx)
				beat.due = max(beat.due, pace.Now())
			}
			t.idleTime += beat.due - start
		}
	}

	receivers := make([]receiver, len(trials))
	for i, t := range trials {
		receivers[i] = t.prober
	}
	return drain(ctx, plan.Drain, receivers...)
}

// A metronome spaces idle probes. It never makes up for lost time, because probes
// in a burst would queue behind each other.
type metronome struct {
	interval time.Duration
	due      time.Duration
}

// send sends one probe when it is due, waiting for a port that has no room.
func (m *metronome) send(ctx context.Context, p *prober, cold bool) error {
	now := pace.Now()
	for ; (now < m.due || !p.ready()) && ctx.Err() == nil; now = pace.Now() {
		if !p.receive() {
			pace.Doze(m.due - now)
		}
	}
	for giveUp := now + patience; ctx.Err() == nil; now = pace.Now() {
		sent, err := p.send(probe{cold: cold}, false)
		p.receive()
		switch {
		case err != nil:
			return err
		case sent:
			m.due = max(now+m.interval, pace.Now())
			return nil
		case now > giveUp:
			return errStuck
		}
		pace.Nap(drainNap)
	}
	return ctx.Err()
}
