package trafficgen

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/trafficgen/internal/pace"
	"github.com/fwdbench/fwdbench/trafficgen/internal/packet"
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
	pacer := newProbePacer(plan)

	waits, receivers := make([]*probeWait, len(trials)), make([]receiver, len(trials))
	for i, t := range trials {
		waits[i], receivers[i] = newProbeWait(t.prober, plan.Drain), t.prober
	}

	for left := plan.Probes; left > 0; left -= block {
		for _, i := range rand.Perm(len(trials)) {
			t, start := trials[i], pacer.due
			for n := 0; n < min(block, left) && t.cutShort == nil; n++ {
				if err := pacer.send(ctx, t.prober, n < cold); isPortFailure(err) {
					t.cutShort = err
					break
				} else if err != nil {
					return err
				}
				waits[i].await(ctx)
				pacer.due = max(pacer.due, pace.Now())
			}
			t.idleTime += pacer.due - start
		}
	}
	return drain(ctx, plan.Drain, receivers...)
}

// A probePacer spaces idle probes. It never makes up for lost time, because probes
// in a burst would queue behind each other.
type probePacer struct {
	interval time.Duration
	due      time.Duration
}

func newProbePacer(plan Plan) *probePacer {
	return &probePacer{interval: time.Duration(float64(time.Second) / plan.ProbeRate), due: pace.Now()}
}

// send sends one probe when it is due, waiting for a port that has no room.
func (pacer *probePacer) send(ctx context.Context, p *prober, cold bool) error {
	now := pace.Now()
	for ; (now < pacer.due || !p.ready()) && ctx.Err() == nil; now = pace.Now() {
		if !p.receive() {
			pace.SleepWithin(pacer.due - now)
		}
	}
	for giveUp := now + portTimeout; ctx.Err() == nil; now = pace.Now() {
		sent, err := p.send(probe{cold: cold}, false)
		p.receive()
		switch {
		case err != nil:
			return err
		case sent:
			pacer.due = max(now+pacer.interval, pace.Now())
			return nil
		case now > giveUp:
			return errStuck
		}
		pace.Sleep(pollInterval)
	}
	return ctx.Err()
}

// ProbeTimeout is the longest that an idle run waits for one probe before it sends the next.
const ProbeTimeout = 100 * time.Millisecond

const (
	// After so many full timeouts a path counts as lossy. It then gets four of
	// its round trips, or minProbeTimeout if that is more.
	fullTimeouts    = 3
	minProbeTimeout = 250 * time.Microsecond
	// A CPU that slept would add its waking to a software stamp.
	probeSpin = time.Millisecond
)

// A probeWait keeps an idle run to one probe at a time. Probes that overlap
// would time each other's queueing.
type probeWait struct {
	*prober
	longest   time.Duration
	timeouts  int
	roundTrip time.Duration   // smoothed
	sentAt    []time.Duration // of the probes that have been waited for
	overlap   uint64          // probes before this one are known to have overlapped or not
}

func newProbeWait(p *prober, drain time.Duration) *probeWait {
	w := &probeWait{prober: p, longest: min(drain, ProbeTimeout), sentAt: make([]time.Duration, 0, cap(p.probes))}
	record := p.onReturn
	p.onReturn = func(seq uint64, f *packet.Frame) {
		record(seq, f)
		w.returned(seq)
	}
	return w
}

// returned learns the round trip. If the probe had been given up too soon, those
// that left since were not alone, and give no sample.
func (w *probeWait) returned(seq uint64) {
	sentAt := w.lastSend
	if seq < uint64(len(w.sentAt)) {
		sentAt = w.sentAt[seq]
	}
	if took := pace.Now() - sentAt; w.roundTrip == 0 {
		w.roundTrip = took
	} else {
		w.roundTrip += (took - w.roundTrip) / 8
	}
	for w.overlap = max(w.overlap, seq+1); w.overlap < w.sent; w.overlap++ {
		w.probes[w.overlap].cold = true
	}
}

func (w *probeWait) timeout() time.Duration {
	if w.timeouts < fullTimeouts {
		return w.longest
	}
	return min(max(4*w.roundTrip, minProbeTimeout), w.longest)
}

// await returns when the last probe is back, intact or not, or has timed out.
func (w *probeWait) await(ctx context.Context) {
	w.sentAt = append(w.sentAt, w.lastSend)
	for last := w.sent - 1; !w.intact.Has(last) && !w.damaged.Has(last) && ctx.Err() == nil; {
		// The clock is read first, so a thread that lost its CPU still looks once more.
		waited := pace.Now() - w.lastSend
		busy := w.receive()
		switch {
		case w.intact.Has(last):
		case waited > w.timeout():
			w.timeouts++
			return
		case !busy && waited > probeSpin:
			pace.Sleep(pollInterval)
		}
	}
}
