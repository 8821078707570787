package trafficgen

import (
	"cmp"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen/internal/capture"
	"github.com/fwdbench/fwdbench/trafficgen/internal/frame"
	"github.com/fwdbench/fwdbench/trafficgen/internal/ledger"
	"github.com/fwdbench/fwdbench/trafficgen/internal/pace"
	"github.com/fwdbench/fwdbench/trafficgen/internal/packet"
)

// receiveBatch bounds the time that one look at a ring keeps a thread from sending.
const receiveBatch = 256

// An account follows the frames of one stream out and back. The thread that sends
// a stream also receives it, so nothing here is shared.
type account struct {
	stream *frame.Stream
	ring   *packet.RXRing
	// onReturn, if set, sees each frame the first time that it comes back as it should.
	onReturn func(seq uint64, f *packet.Frame)

	sent    uint64
	ledger  ledger.Ledger // of intact frames
	damaged ledger.Ledger
	frame   packet.Frame

	corrupted, damagedCopies, foreign, wrongNextHop, ttlUnchanged uint64

	damage    string // of the first corrupted frame
	misrouted *Misrouted

	sentSample, receivedSample capture.Sample
	buf                        []byte
}

func newAccount(stream *frame.Stream, ring *packet.RXRing, captured int) account {
	return account{
		stream:         stream,
		ring:           ring,
		sentSample:     capture.NewSample(captured, stream.MaxLen()),
		receivedSample: capture.NewSample(captured, stream.MaxLen()),
		buf:            make([]byte, stream.MaxLen()),
	}
}

// write returns a frame of the stream, which stays until the next call.
func (a *account) write(seq uint64) []byte { return a.buf[:a.stream.Write(a.buf, seq)] }

// markSent counts the next n frames, which were handed to the kernel at a time by pace.Now.
func (a *account) markSent(n int, at time.Duration) {
	for i := 0; i < n && !a.sentSample.Full(); i++ {
		b := a.write(a.sent + uint64(i))
		a.sentSample.Add(pace.Wall(at), b, len(b), 0)
	}
	a.sent += uint64(n)
}

// nextTarget returns where the stream's successor in the next run starts.
func (a *account) nextTarget() int { return a.stream.TargetIndex(a.sent) }

// receive checks frames that are waiting, and reports whether there were any.
func (a *account) receive() bool {
	n := 0
	for ; n < receiveBatch && a.ring.Peek(&a.frame); n++ {
		a.check(&a.frame)
		a.ring.Release()
	}
	return n > 0
}

func (a *account) check(f *packet.Frame) {
	v := a.stream.Check(f.Bytes, f.VLAN, a.sent)
	switch v.Kind {
	case frame.Stale:
		return
	case frame.Foreign:
		a.foreign++
	case frame.Corrupted:
		a.damage = cmp.Or(a.damage, v.Damage)
		// A copy must not make up for another frame that was lost.
		if v.Seq >= a.sent || !a.ledger.Has(v.Seq) && a.damaged.Record(v.Seq) {
			a.corrupted++
		} else {
			a.damagedCopies++
		}
	case frame.Intact:
		if a.ledger.Record(v.Seq) {
			a.firstReturn(v, f)
		}
	}
	if !a.receivedSample.Full() {
		at := f.Time
		if a.ring.HardwareStamps { // by a clock that the sent frames' times are not
			at = pace.Wall(pace.Now())
		}
		a.receivedSample.Add(at, f.Bytes, f.Len, f.VLAN)
	}
}

func (a *account) firstReturn(v frame.Verdict, f *packet.Frame) {
	if a.corrupted > 0 && a.damaged.Has(v.Seq) { // so that was the copy
		a.corrupted, a.damagedCopies = a.corrupted-1, a.damagedCopies+1
	}
	if v.TTLUnchanged {
		a.ttlUnchanged++
	}
	switch {
	case v.WrongNextHop:
		a.wrongNextHop++
		if a.misrouted == nil {
			addr, want := a.stream.Target(v.Seq)
			a.misrouted = &Misrouted{Addr: addr, Want: want, Got: MAC(f.Bytes), VLAN: int(f.VLAN)}
		}
	case a.onReturn != nil:
		a.onReturn(v.Seq, f)
	}
}

// allBack reports whether no frame is still out.
func (a *account) allBack() bool { return a.ledger.Received+a.corrupted >= a.sent }

func (a *account) addTo(r *Result) {
	r.Sent += a.sent
	r.Received += a.ledger.Received
	r.Duplicated += a.ledger.Duplicated + a.damagedCopies
	r.Reordered += a.ledger.Reordered
	r.Corrupted += a.corrupted
	r.Foreign += a.foreign
	r.WrongNextHop += a.wrongNextHop
	r.TTLUnchanged += a.ttlUnchanged
	r.Misrouted = cmp.Or(r.Misrouted, a.misrouted)
}
