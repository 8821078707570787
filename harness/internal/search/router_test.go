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
	stalls  float64 // the chance that the sender stalls in a trial, and loses frames by it
	falters float64 // the chance that it falls short of its rate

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
	capacity = max(capacity/10, capacity-b.collapse*max(0, rate-capacity))

	sent := max(1, math.Round(rate*duration.Seconds()))
	lost := max(sent-capacity*duration.Seconds()-b.buffer, b.leak*sent)
	if rate > b.hole[0] && rate < b.hole[1] {
		lost = max(lost, sent/20)
	}
	r := trafficgen.Result{Rate: rate, Sent: uint64(sent)}
	if b.chance(b.stalls) {
		r.Bunched = 1 + r.Sent/50
		lost = max(lost, float64(r.Bunched))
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
