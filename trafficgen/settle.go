package trafficgen

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen/internal/capture"
	"github.com/fwdbench/fwdbench/trafficgen/internal/port"
)

// result settles a trial whose drain is over.
func (t *trial) result() (Result, error) {
	g := t.g
	r := Result{Timestamps: g.config.Timestamps}
	c := circumstances{rx: g.rx.Name, tx: g.tx.Name, gateway: g.config.Gateway, cutShort: t.cutShort}
	for _, a := range t.accounts() {
		a.addTo(&r)
		c.damage = cmp.Or(c.damage, a.damage)
	}
	t.settleSending(&r, &c)
	if err := errors.Join(t.settleLoss(&r, &c), t.settleLatency(&r), t.settleCapture(&r)); err != nil {
		return Result{}, err
	}
	r.Status, r.Reason = judge(r, c)
	return r, nil
}

func (t *trial) settleSending(r *Result, c *circumstances) {
	g := t.g
	g.nextTarget = t.prober.nextTarget()
	r.ProbeSize = g.probeShape.MeanSize()
	if !t.plan.isLoad() {
		r.FrameSize = r.ProbeSize
		if t.idleTime > 0 {
			r.Rate = float64(r.Sent) / t.idleTime.Seconds()
		}
		return
	}

	r.FrameSize, r.Engine, r.ZeroCopy = g.loadShape.MeanSize(), g.config.Engine, g.zeroCopy
	for i, s := range t.senders {
		g.queues[i].nextTarget = s.nextTarget()
		r.Rate += s.rate()
		r.Late += s.late
		r.Bunched += s.bunched
		r.Stall = max(r.Stall, s.stall)
		r.Gaps = max(r.Gaps, s.gaps)
		c.cutShort = cmp.Or(c.cutShort, s.cutShort)
		if s.slots > 0 { // a count below the number of queues leaves some idle
			c.rate += t.plan.Rate / float64(len(t.senders))
		}
	}
}

// settleLoss splits the missing frames between the tester and the router.
func (t *trial) settleLoss(r *Result, c *circumstances) error {
	missing := growth(r.Received+r.Corrupted, r.Sent)
	if lag := max(t.g.tx.CounterLag(), t.g.rx.CounterLag()); missing > 0 && lag > 0 {
		// These readings only prompt the drivers. Frames that are missing had the whole drain.
		_, _ = t.g.tx.State()
		_, _ = t.g.rx.State()
		time.Sleep(max(lag-t.plan.Drain, lag/10))
	}
	tx, txErr := t.g.tx.State()
	rx, rxErr := t.g.rx.State()
	if err := cmp.Or(txErr, rxErr); err != nil {
		return err
	}
	c.linkFault = cmp.Or(linkFault(t.g.tx, t.txBefore, tx), linkFault(t.g.rx, t.rxBefore, rx))

	drops := growth(t.txBefore.TXDrops, tx.TXDrops) + growth(t.rxBefore.RXDrops, rx.RXDrops)
	for _, a := range t.accounts() {
		n, err := a.ring.Drops()
		if err != nil {
			return err
		}
		drops += n
	}
	for _, s := range t.senders {
		drops += uint64(s.unsent)
	}

	// The tester may have dropped foreign frames too, but no more of ours than are missing.
	r.TesterDrops = min(drops, missing)
	r.Lost = missing - r.TesterDrops
	return nil
}

func (t *trial) settleLatency(r *Result) error {
	t.prober.readStamps()
	offset, err := t.clockOffset()
	if err := cmp.Or(t.prober.err, err); err != nil {
		return err
	}
	r.Latency, r.Unstamped = t.prober.latency(offset)
	r.ClockError = offset.Uncertainty()
	return nil
}

func (t *trial) settleCapture(r *Result) (err error) {
	if t.plan.Capture == 0 {
		return nil
	}
	var sent, received []*capture.Sample
	for _, a := range t.accounts() {
		sent, received = append(sent, &a.sentSample), append(received, &a.receivedSample)
	}
	r.Pcap, err = capture.Pcap(t.plan.Capture, sent, received)
	return err
}

// growth returns by how much to exceeds from.
func growth(from, to uint64) uint64 { return max(from, to) - from }

func linkFault(p port.Port, before, after port.State) string {
	if after.Down != nil || after.CarrierChanges != before.CarrierChanges {
		return fmt.Sprintf("the link of %s went down during the run", p.Name)
	}
	return ""
}
