// Package search finds the highest rates at which a router loses no more than
// given shares of its frames, as RFC 9971 (MLRsearch) specifies: every trial
// serves every share, short trials find the neighbourhood, and several trials
// decide about a load. A trial whose load was not the even one asked for is void.
package search

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

// Measure offers a rate for a time. The rate is infinite if the goal's highest is.
type Measure func(ctx context.Context, rate float64, duration time.Duration) (trafficgen.Result, error)

// A Result has one pair of bounds for each of the goal's loss ratios.
type Result struct {
	Goal   Goal // with its times as the granularity made them
	Bounds []Bounds
	Trials []Trial // in the order of measuring
}

// errInvalid unwinds a search from a trial whose counts mean nothing.
var errInvalid = errors.New("invalid trial")

// Run searches. An invalid trial ends it without bounds, and so does an error
// from measure.
func Run(ctx context.Context, goal Goal, measure Measure) (Result, error) {
	goal = goal.withDuration(RoundUp(goal.Duration, goal.Granularity))
	s := &searcher{Goal: goal, measure: measure, byLoad: map[float64][]Trial{}}
	err := s.runPhases(ctx)
	result := Result{Goal: goal, Trials: s.trials}
	if errors.Is(err, errInvalid) {
		return result, nil
	} else if err != nil {
		return result, err
	}
	for i, ratio := range goal.LossRatios {
		b := s.bounds(goal.target(ratio))
		// What holds with less loss holds with more, and may have forwarded more.
		if i > 0 && result.Bounds[i-1].Lower > b.Lower {
			b.Lower, b.LowerTrial = result.Bounds[i-1].Lower, result.Bounds[i-1].LowerTrial
		}
		result.Bounds = append(result.Bounds, b)
	}
	return result, nil
}

type searcher struct {
	Goal
	measure Measure
	trials  []Trial
	byLoad  map[float64][]Trial
	fastest float64 // that was sent
}

func (s *searcher) runPhases(ctx context.Context) (err error) {
	guesses := make([]float64, len(s.LossRatios))
	for _, duration := range s.Durations() {
		// A trial for one ratio can overturn the lower bound of another.
		for before := -1; before != len(s.trials); {
			before = len(s.trials)
			for i, ratio := range s.LossRatios {
				if guesses[i], err = s.narrow(ctx, s.withDuration(duration).target(ratio), guesses[i]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// narrow measures until the target's bounds are close enough, and returns the
// load at which the next phase should start.
//
// It starts at the guess, and moves away in steps that double until a load
// turns out the other way. From then on the middle is the nearer, and it bisects.
func (s *searcher) narrow(ctx context.Context, t target, guess float64) (float64, error) {
	step := -math.Log1p(-s.Width) * 0.99 // the logarithm of a width, safe from rounding
	b := s.bracket(t)
	load := min(guess, b.ceiling()*math.Exp(-step))
	switch {
	case guess == 0 && b.lower == 0:
		load = min(s.MaxRate, b.ceiling()*math.Exp(-step))
	case load <= b.lower*math.Exp(step):
		load = min(b.lower*math.Exp(step), s.MaxRate)
	}

	for first := true; !s.settled(b); first = false {
		load = max(load, s.MinRate)
		class, err := s.decide(ctx, t, load)
		if err != nil {
			return 0, err
		}
		b = s.bracket(t)
		if class == beyondTester && !math.IsInf(load, 1) {
			step = max(step, testerWidth/2)
		}
		middle := math.Sqrt(b.lower) * math.Sqrt(b.ceiling())
		if class == lowerBound {
			load = min(b.lower*math.Exp(step), middle, s.MaxRate)
		} else {
			// What came through an overloaded router or tester is close to what it can take.
			load = min(b.ceiling()*math.Exp(-step), s.forwarded(load)/(1-t.lossRatio)*math.Exp(-step/2))
			if b.lower > 0 && load <= b.lower*math.Exp(step) {
				load = min(middle, 2*b.lower)
			}
		}
		if !first {
			step = min(2*step, math.Ln2*4)
		}
	}
	return max(b.lower, s.MinRate), nil
}

// decide measures at a load until it has a class.
func (s *searcher) decide(ctx context.Context, t target, load float64) (class, error) {
	for {
		if c := s.classify(t, load); c != undecided {
			return c, nil
		}
		frames, err := s.measure(ctx, load, t.duration)
		if err != nil {
			return undecided, err
		}
		trial := Trial{Load: load, Duration: t.duration, Attempt: t.voidsInARow(s.byLoad[load]) + 1, Frames: frames}
		s.trials, s.byLoad[load] = append(s.trials, trial), append(s.byLoad[load], trial)
		s.fastest = max(s.fastest, trial.Rate())
		if frames.Status == trafficgen.Invalid {
			return undecided, errInvalid
		}
	}
}

// forwarded returns the most that came through in a trial at the load.
func (s *searcher) forwarded(load float64) (rate float64) {
	for _, t := range s.byLoad[load] {
		rate = max(rate, t.forwarded())
	}
	return rate
}
