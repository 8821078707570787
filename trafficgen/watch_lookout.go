package trafficgen

import (
	"context"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen/internal/frame"
	"github.com/fwdbench/fwdbench/trafficgen/internal/pace"
	"github.com/fwdbench/fwdbench/trafficgen/internal/packet"
)

const (
	// remembered is how many of a lookout's frames may be out at once.
	remembered = 1 << 18
	// One frame in sweepEvery goes round all the changes that have not shown, so
	// that one which comes late or never does not hide those after it.
	sweepEvery = 16
)

// A lookout aims its frames at the change that is due next, until that shows. So
// it needs no word from the router, and no clock in common with it.
type lookout struct {
	prober  *prober
	clock   func() time.Duration
	changes []Change
	targets []frame.Target // one for each change

	// By sequence number, in a circle. The stream reads its targets from aims.
	aims    []frame.Target
	glances []glance

	due, swept int             // changes
	furthest   int             // that has shown
	lastSent   []time.Duration // to each change
	sightings  []Sighting
	unseen     int
}

// A glance is one frame to a change.
type glance struct {
	change         int
	sent, previous time.Duration // this frame, and the one before it to that change
}

// newLookout takes over a generator that has a target for each change.
func newLookout(g *Generator, w Watch) *lookout {
	n := len(w.Changes)
	l := &lookout{
		clock: w.Clock, changes: w.Changes, targets: g.targets,
		aims: make([]frame.Target, remembered), glances: make([]glance, remembered),
		lastSent: slices.Repeat([]time.Duration{w.Clock()}, n), sightings: make([]Sighting, n), unseen: n,
	}
	g.targets = l.aims
	return l
}

func (l *lookout) follow(p *prober) { l.prober, p.onReturn = p, l.inspect }

// send sends one frame when the beat allows it.
func (l *lookout) send(ctx context.Context, beat *metronome) error {
	l.prober.receive()
	seq := l.prober.sent
	change := l.aim(seq)
	l.aims[seq%remembered] = l.targets[change]
	g := &l.glances[seq%remembered]
	*g = glance{change: change, previous: l.lastSent[change]}

	// The frame leaves when it is due, and no sooner.
	g.sent = l.clock() + max(beat.due-pace.Now(), 0)
	l.lastSent[change] = g.sent
	return beat.send(ctx, l.prober, true)
}

// aim chooses the change that a frame goes to.
func (l *lookout) aim(seq uint64) int {
	for l.due < len(l.changes) && l.sightings[l.due].Seen {
		l.due++
	}
	switch {
	case seq%sweepEvery == 0 || l.due == len(l.changes):
		l.swept = l.nextUnseen(l.swept)
		return l.swept
	case l.due < l.furthest: // it gets this frame, and is then left to the sweep
		l.due++
		return l.due - 1
	}
	return l.due
}

// nextUnseen goes round from a change, and returns to it if all have shown.
func (l *lookout) nextUnseen(change int) int {
	for step := 1; l.unseen > 0; step++ {
		if next := (change + step) % len(l.changes); !l.sightings[next].Seen {
			return next
		}
	}
	return change
}

// inspect reads the next hop off a frame that has come back.
func (l *lookout) inspect(seq uint64, f *packet.Frame) {
	g := l.glances[seq%remembered]
	change, hop := l.changes[g.change], MAC(f.Bytes)
	switch {
	case slices.Contains(change.From, hop):
	case hop != change.To:
		l.prober.wrongNextHop++
		if l.prober.misrouted == nil {
			l.prober.misrouted = &Misrouted{Addr: change.Addr, Want: change.To, Got: hop, VLAN: int(f.VLAN)}
		}
	case !l.sightings[g.change].Seen:
		l.sightings[g.change] = Sighting{Seen: true, After: g.previous, By: max(l.arrival(f), g.sent)}
		l.unseen, l.furthest = l.unseen-1, max(l.furthest, g.change)
	}
}

// arrival takes off the time that the frame has lain in the ring. The wall clock
// is read first, so that a delay between the two readings can only make it later.
func (l *lookout) arrival(f *packet.Frame) time.Duration {
	var lain time.Duration
	if f.Stamped {
		lain = max(time.Since(time.Unix(0, f.Time)), 0)
	}
	return l.clock() - lain
}
