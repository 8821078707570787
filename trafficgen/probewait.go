package trafficgen

import (
	"context"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen/internal/pace"
	"github.com/fwdbench/fwdbench/trafficgen/internal/packet"
)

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
	for last := w.sent - 1; !w.ledger.Has(last) && !w.damaged.Has(last) && ctx.Err() == nil; {
		// The clock is read first, so a thread that lost its CPU still looks once more.
		waited := pace.Now() - w.lastSend
		busy := w.receive()
		switch {
		case w.ledger.Has(last):
		case waited > w.timeout():
			w.timeouts++
			return
		case !busy && waited > probeSpin:
			pace.Nap(drainNap)
		}
	}
}
