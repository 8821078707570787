package trafficgen

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/trafficgen/internal/frame"
	"github.com/fwdbench/fwdbench/trafficgen/internal/port"
)

// patience is how long a port may refuse every frame before a run gives up on it.
const patience = time.Second

var errStuck = errors.New("the port has stopped taking frames")

// A trial is one run of one generator, from the state of the ports before it to its Result.
type trial struct {
	g                  *Generator
	txBefore, rxBefore port.State
	prober             *prober

	rate     float64
	cutShort error // why the port let the sending end early
}

func (g *Generator) newTrial(plan Plan) (t *trial, err error) {
	if g.closers == nil {
		return nil, fmt.Errorf("generator: %w", os.ErrClosed)
	}
	time.Sleep(time.Until(g.stampsReady))

	t = &trial{g: g, prober: newProber(g, frame.NewRun(), plan.Probes)}
	if t.txBefore, err = stateIfUp(g.tx); err != nil {
		return nil, err
	}
	if t.rxBefore, err = stateIfUp(g.rx); err != nil {
		return nil, err
	}
	return t, g.probeRing.Reset(t.prober.stream.Filter(true))
}

// isPortFailure tells the errors that are a finding about the link from those of the tester.
func isPortFailure(err error) bool {
	return errors.Is(err, errStuck) || errors.Is(err, unix.ENETDOWN) || errors.Is(err, unix.ENXIO)
}

// result closes the accounts, once the drain is over.
func (t *trial) result() (Result, error) {
	g := t.g
	t.prober.readStamps()
	g.nextTarget = t.prober.stream.TargetIndex(t.prober.sent)

	r := Result{FrameSize: g.probeShape.MeanSize(), Rate: t.rate, Timestamps: Software}
	r.Latency, r.Unstamped = t.prober.latency()
	t.prober.addTo(&r)
	drops, dropsErr := t.prober.ring.Drops()

	tx, txErr := g.tx.State()
	rx, rxErr := g.rx.State()
	if err := errors.Join(t.prober.err, dropsErr, txErr, rxErr); err != nil {
		return Result{}, err
	}
	drops += growth(t.txBefore.TXDrops, tx.TXDrops) + growth(t.rxBefore.RXDrops, rx.RXDrops)

	// The tester may have dropped foreign frames too, but no more of ours than are missing.
	missing := growth(r.Received+r.Corrupted, r.Sent)
	r.TesterDrops = min(drops, missing)
	r.Lost = missing - r.TesterDrops

	r.Status, r.Reason = judge(r, circumstances{
		tx: g.tx.Name, rx: g.rx.Name, gateway: g.config.Gateway,
		linkFault: cmp.Or(linkFault(g.tx, t.txBefore, tx), linkFault(g.rx, t.rxBefore, rx)),
		cutShort:  t.cutShort,
		damage:    t.prober.damage,
	})
	return r, nil
}

// growth returns by how much to exceeds from.
func growth(from, to uint64) uint64 { return max(from, to) - from }

func linkFault(p port.Port, before, after port.State) string {
	if after.Down != nil || after.CarrierChanges != before.CarrierChanges {
		return fmt.Sprintf("the link of %s went down during the run", p.Name)
	}
	return ""
}
