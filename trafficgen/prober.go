package trafficgen

import (
	"cmp"
	"errors"
	"slices"

	"github.com/fwdbench/fwdbench/trafficgen/internal/frame"
	"github.com/fwdbench/fwdbench/trafficgen/internal/packet"
)

// A prober sends the probes of one run and pairs up their stamps.
type prober struct {
	account
	socket *packet.ProbeSocket
	buf    []byte
	probes []probe // by sequence number
	err    error   // from reading stamps
}

type probe struct {
	key           uint32 // of its departure stamp
	back          bool
	cold          bool  // checked and counted, but no sample
	left, arrived int64 // zero without a stamp
}

func newProber(g *Generator, run frame.Run, expected int) *prober {
	p := &prober{
		account: account{stream: g.probeShape.Stream(run, 0, g.targets, g.nextTarget), ring: g.probeRing},
		socket:  g.probeSocket,
		buf:     make([]byte, g.probeShape.MaxLen()),
		probes:  make([]probe, 0, expected),
	}
	p.onReturn = func(seq uint64, f *packet.Frame) {
		p.probes[seq].back = true
		if f.Stamped {
			p.probes[seq].arrived = f.Time
		}
	}
	return p
}

// send offers the next probe to the port, and reports whether it counts as sent.
func (p *prober) send(cold bool) (bool, error) {
	key, outcome, err := p.socket.Send(p.buf[:p.stream.Write(p.buf, p.sent)])
	if outcome != packet.Sent {
		p.readStamps() // a refused frame may leave one, and room for them is short
		return false, err
	}
	p.probes = append(p.probes, probe{key: key, cold: cold})
	p.sent++
	return true, nil
}

// receive takes in stamps and frames, and reports whether there were frames.
func (p *prober) receive() bool {
	if p.awaitingStamp() {
		p.readStamps()
	}
	return p.account.receive()
}

func (p *prober) awaitingStamp() bool { return p.sent > 0 && p.probes[p.sent-1].left == 0 }

func (p *prober) readStamps() {
	for {
		departure, err := p.socket.Stamp()
		if err != nil {
			if !errors.Is(err, packet.ErrNoStamp) {
				p.err = err
			}
			return
		}
		// A frame that crosses a second veth before the stack has disowned it is
		// stamped again there. The first stamp is ours.
		if sent := p.find(departure.Key); sent != nil && sent.left == 0 {
			sent.left = departure.Time
		}
	}
}

// find returns the probe of this run that has the key, or nil.
func (p *prober) find(key uint32) *probe {
	if p.sent == 0 {
		return nil
	}
	if last := &p.probes[p.sent-1]; last.key == key {
		return last
	}
	first := p.probes[0].key // keys wrap, and their distance from this one does not
	i, ok := slices.BinarySearchFunc(p.probes, key, func(sent probe, key uint32) int {
		return cmp.Compare(sent.key-first, key-first)
	})
	if !ok {
		return nil
	}
	return &p.probes[i]
}

// latency returns the samples, and the number of probes that should have given one and did not.
func (p *prober) latency() (h Histogram, unstamped uint64) {
	samples := make([]int64, 0, len(p.probes))
	for _, probe := range p.probes {
		switch {
		case !probe.back || probe.cold:
		case probe.left == 0 || probe.arrived < probe.left:
			unstamped++
		default:
			samples = append(samples, probe.arrived-probe.left)
		}
	}
	return NewHistogram(samples...), unstamped
}
