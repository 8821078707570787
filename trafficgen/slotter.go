package trafficgen

import (
	"cmp"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen/internal/pace"
)

// A probeSlotter chooses the slots of a load that carry probes.
type probeSlotter struct {
	*prober
	scatter pace.Scatter
	// byTime is set when the scatter holds times, not slots: nobody knows
	// beforehand how many slots a second an unpaced load has.
	byTime        bool
	refusalIsLoss bool
	leadInEnds    time.Duration
}

func newProbeSlotter(p *prober, plan Plan, s *sender, refusalIsLoss bool) *probeSlotter {
	ps := &probeSlotter{prober: p, refusalIsLoss: refusalIsLoss}
	if plan.LeadIn != 0 {
		ps.leadInEnds = plan.Ramp + plan.LeadIn
	}
	_, lengthKnown := plan.frames()
	steadySlots := float64(growth(s.steadySlot, s.slots))

	var period, length float64 // in slots or nanoseconds; the length is 0 if unknown
	switch {
	case lengthKnown && plan.Probes != 0:
		period, length = steadySlots/float64(plan.Probes), steadySlots
	case plan.Rate != 0:
		period, length = plan.Rate/float64(s.schedule.Senders)/plan.ProbeRate, steadySlots
	case plan.Probes != 0:
		ps.byTime, period, length = true, float64(plan.Duration)/float64(plan.Probes), float64(plan.Duration)
	default:
		ps.byTime, period, length = true, float64(time.Second)/plan.ProbeRate, float64(plan.Duration)
	}
	ps.scatter = pace.NewScatter(s.steadySlot, period, cmp.Or(plan.Probes, maxProbes))

	expected := cmp.Or(length/max(period, 1), 60*plan.ProbeRate)
	p.probes = slices.Grow(p.probes, int(min(expected+1, float64(s.slots), maxProbes)))
	return ps
}

// loadUntil returns the end of the load that may go in the slots from slot to
// end. If that is slot itself, it belongs to a probe.
func (ps *probeSlotter) loadUntil(slot, end uint64, now time.Duration) uint64 {
	next := ps.scatter.Next
	if ps.byTime {
		if uint64(now) < next {
			return end
		}
		next = slot
	}
	if next <= slot && !ps.ready() {
		return end
	}
	return min(max(next, slot), end)
}

// fill sends a probe, and returns the number of slots that this filled. One in
// a burst would time the queue that the tester has caused.
func (ps *probeSlotter) fill(now time.Duration, inBurst bool) (uint64, error) {
	sent, err := ps.send(probe{cold: inBurst || now < ps.leadInEnds}, ps.refusalIsLoss)
	if !sent {
		return 0, err
	}
	ps.scatter.Advance()
	return 1, nil
}
