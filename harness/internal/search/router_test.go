package search

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

// A bed is a simulated tester and router. Its zero fields do nothing.
type bed struct {
	capacity float64 // frames a second
	buffer   float64 // frames
	collapse float64 // how much of an overload comes off the capacity
	noise    float64 // the share by which the capacity varies between trials
	leak     float64 // the share that is lost at any rate
	hole     [2]float64

	ceiling float64 // of the sender
	intake  float64 // of the receiver
	stalls  float64 // the chance that the sender stalls in a trial, and catches up in a burst
	falters float64 // the chance that it falls short of its rate
	hiccups float64 // the chance that the router loses a fiftieth of a trial, whatever the load
	batches float64 // how much more the router forwards of a load that comes in bursts

	random *rand.Rand
	trials int
	spent  time.Duration
}

var errEndless = errors.New("the search does not end")

func (b *bed) chance(p float64) bool { return p > 0 && b.random.Float64() < p }

func (b *bed) measure(_ context.Context, rate float64, duration time.Duration) (trafficgen.Result, error) {
	if b.trials, b.spent = b.trials+1, b.spent+duration; b.trials > 1000 {
		return trafficgen.Result{}, errEndless
	}
	if rate = min(rate, b.ceiling); b.chance(b.falters) {
		rate *= 0.95
	}
	capacity := b.capacity
	if b.noise > 0 {
		capacity *= 1 + b.noise*(2*b.random.Float64()-1)
	}
	sent := max(1, math.Round(rate*duration.Seconds()))
	r := trafficgen.Result{Rate: rate, Sent: uint64(sent)}
	lost := 0.0
	if b.leak > 0 {
		lost = math.Floor(b.leak*sent + b.random.Float64())
	}
	if b.chance(b.stalls) {
		r.Stall = max(duration/50, 2*trafficgen.MaxLag(rate))
		if capacity *= 1 + b.batches; b.batches == 0 {
			lost = max(lost, min(sent, r.Stall.Seconds()*rate)-b.buffer)
		}
	}
	capacity = max(capacity/10, capacity-b.collapse*max(0, rate-capacity))
	lost = max(lost, sent-capacity*duration.Seconds()-b.buffer)
	if rate > b.hole[0] && rate < b.hole[1] || b.chance(b.hiccups) {
		lost = max(lost, sent/50)
	}
	r.Lost = uint64(math.Ceil(lost))
	if back := float64(r.Sent - r.Lost); b.intake > 0 {
		r.TesterDrops = uint64(max(0, back-b.intake*duration.Seconds()))
	}
	return r, nil
}

// limit is the highest rate within a loss ratio, for a router with only a capacity and a buffer.
func (b *bed) limit(lossRatio float64, duration time.Duration) float64 {
	return (b.capacity + b.buffer/duration.Seconds()) / (1 - lossRatio)
}
