package trafficgen

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/trafficgen/internal/frame"
	"github.com/fwdbench/fwdbench/trafficgen/internal/port"
	"github.com/fwdbench/fwdbench/trafficgen/internal/stamp"
)

// patience is how long a port may refuse every frame before a run gives up on it.
const patience = time.Second

var errStuck = errors.New("the port has stopped taking frames")

// isPortFailure tells the errors that are a finding about the link from those of the tester.
func isPortFailure(err error) bool {
	return errors.Is(err, errStuck) || errors.Is(err, unix.ENETDOWN) || errors.Is(err, unix.ENXIO)
}

// A trial is one run of one generator.
type trial struct {
	g                  *Generator
	plan               Plan
	txBefore, rxBefore port.State
	clockOffset        func() (stamp.Offset, error)

	prober  *prober
	senders []*sender // none in an idle run

	// Of an idle run; senders keep their own.
	idleTime time.Duration
	cutShort error
}

// runTrials gives each generator a trial, has send carry them out, and returns their results.
func runTrials(plan Plan, gens []*Generator, send func([]*trial) error) (_ []Result, err error) {
	// All queues open first, because that can reset a link that another generator watches.
	for i, g := range gens {
		switch {
		case g.closers == nil:
			return nil, fmt.Errorf("generator: %w", os.ErrClosed)
		case slices.Contains(gens[:i], g):
			return nil, errs.Inputf("a generator is named twice; open a second one")
		case plan.isLoad():
			if err := g.openQueues(); err != nil {
				return nil, err
			}
		}
		time.Sleep(time.Until(g.stampsReady))
	}

	trials := make([]*trial, len(gens))
	for i, g := range gens {
		if trials[i], err = g.newTrial(plan); err != nil {
			return nil, err
		}
		defer trials[i].clockOffset() //nolint:errcheck // only stops the tracking; result reports its error
	}
	if err := send(trials); err != nil {
		return nil, err
	}
	results := make([]Result, len(trials))
	for i, t := range trials {
		if results[i], err = t.result(); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (g *Generator) newTrial(plan Plan) (t *trial, err error) {
	run := frame.NewRun()
	t = &trial{g: g, plan: plan, prober: newProber(g, run, plan)}
	if plan.isLoad() {
		for i, q := range g.queues {
			a := newAccount(g.loadShape.Stream(run, uint8(i+1), g.targets, q.nextTarget), q.ring, plan.Capture)
			t.senders = append(t.senders, newSender(a, q.engine, plan, i, len(g.queues)))
		}
		first := t.senders[0]
		first.probes = newProbeSlotter(t.prober, plan, first, g.tx.RefusalIsLoss())
	}

	if t.txBefore, err = stateIfUp(g.tx); err != nil {
		return nil, err
	}
	if t.rxBefore, err = stateIfUp(g.rx); err != nil {
		return nil, err
	}
	for i, a := range t.accounts() {
		if err := a.ring.Reset(a.stream.Filter(i == 0)); err != nil {
			return nil, err
		}
	}
	t.clockOffset = g.hardware.Track()
	return t, nil
}

// accounts returns that of the probes, which also counts foreign frames, and then those of the load.
func (t *trial) accounts() []*account {
	accounts := []*account{&t.prober.account}
	for _, s := range t.senders {
		accounts = append(accounts, &s.account)
	}
	return accounts
}
