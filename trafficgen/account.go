package trafficgen

import (
	"cmp"

	"github.com/fwdbench/fwdbench/trafficgen/internal/frame"
	"github.com/fwdbench/fwdbench/trafficgen/internal/ledger"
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

	sent   uint64
	ledger ledger.Ledger
	frame  packet.Frame

	corrupted, foreign, wrongNextHop, ttlUnchanged uint64

	damage    string // of the first corrupted frame
	misrouted *Misrouted
}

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
	switch v := a.stream.Check(f.Bytes, f.VLAN, a.sent); v.Kind {
	case frame.Stale:
	case frame.Foreign:
		a.foreign++
	case frame.Corrupted:
		a.corrupted++
		a.damage = cmp.Or(a.damage, v.Damage)
	case frame.Intact:
		if a.ledger.Record(v.Seq) {
			a.firstReturn(v, f)
		}
	}
}

func (a *account) firstReturn(v frame.Verdict, f *packet.Frame) {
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
	r.Duplicated += a.ledger.Duplicated
	r.Reordered += a.ledger.Reordered
	r.Corrupted += a.corrupted
	r.Foreign += a.foreign
	r.WrongNextHop += a.wrongNextHop
	r.TTLUnchanged += a.ttlUnchanged
	r.Misrouted = cmp.Or(r.Misrouted, a.misrouted)
}
