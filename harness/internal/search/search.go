// Package search finds the highest rates at which a router loses no more than
// given shares of its frames. It follows the idea of MLRsearch: every trial
// serves every share, short trials find the neighbourhood, and only the last few
// have the full length.
package search

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

// A Goal says what to look for. Rates are frames a second.
type Goal struct {
	LossRatios []float64     // from 0 to 1, in rising order
	MinRate    float64       // above zero
	MaxRate    float64       // may be infinite: as fast as the tester can
	Width      float64       // how far apart the bounds may be, as a share of the upper
	Duration   time.Duration // of a trial that can be a lower bound

	// Granularity, unless zero, is a time of which every trial must last a multiple.
	Granularity time.Duration
}

// Measure offers a rate for a time. The rate is infinite if the goal's highest is.
type Measure func(ctx context.Context, rate float64, duration time.Duration) (trafficgen.Result, error)

// A Result has one pair of bounds for each of the goal's loss ratios.
type Result struct {
	Bounds []Bounds
	Trials []Trial // in the order of measuring
}

// errInvalid unwinds a search from a trial whose counts mean nothing.
var errInvalid = errors.New("invalid trial")

// Run searches. An invalid trial ends it without bounds, and so does an error
// from measure.
func Run(ctx context.Context, goal Goal, measure Measure) (Result, error) {
	goal.Duration = RoundUp(goal.Duration, goal.Granularity)
	s := &searcher{Goal: goal, measure: measure}
	guesses := make([]float64, len(goal.LossRatios))
	for _, duration := range Durations(goal.Duration, goal.Granularity) {
		// A trial for one ratio can overturn the lower bound of another.
		for before := -1; before != len(s.trials); {
			before = len(s.trials)
			for i, ratio := range goal.LossRatios {
				var err error
				if guesses[i], err = s.narrow(ctx, target{ratio, duration}, guesses[i]); errors.Is(err, errInvalid) {
					return Result{Trials: s.trials}, nil
				} else if err != nil {
					return Result{Trials: s.trials}, err
				}
			}
		}
	}
	result := Result{Trials: s.trials}
	for _, ratio := range goal.LossRatios {
		result.Bounds = append(result.Bounds, s.bracket(target{ratio, goal.Duration}).bounds(s.trials))
	}
	return result, nil
}

// Durations returns the length of the trials in each phase of a search.
func Durations(final, granularity time.Duration) []time.Duration {
	const shortest, longestFirst = 50 * time.Millisecond, time.Second
	first := RoundUp(min(max(final/25, shortest), longestFirst), granularity)
	if final < 2*first {
		return []time.Duration{final}
	}
	middle := time.Duration(math.Sqrt(float64(first) * float64(final)))
	return slices.Compact([]time.Duration{first, RoundUp(middle.Round(time.Millisecond), granularity), final})
}

// RoundUp returns the least multiple of the granularity, if there is one, that is no shorter than d.
func RoundUp(d, granularity time.Duration) time.Duration {
	if granularity == 0 {
		return d
	}
	return (d + granularity - 1).Truncate(granularity)
}

type searcher struct {
	Goal
	measure Measure
	trials  []Trial
}

// A target is one loss ratio in one phase.
type target struct {
	lossRatio float64
	duration  time.Duration
}

// narrow measures until the target's bounds are close enough, and returns the
// rate at which the next phase should start.
//
// It starts at the guess, and moves away in steps that double until a trial
// turns out the other way. From then on the middle is the nearer, and it bisects.
func (s *searcher) narrow(ctx context.Context, t target, guess float64) (float64, error) {
	step := -math.Log1p(-s.Width) * 0.99 // the logarithm of a width, safe from rounding
	b := s.bracket(t)
	if s.settled(b) {
		return s.startAfter(b), nil
	}
	rate := min(guess, b.upper*math.Exp(-step))
	switch {
	case guess == 0 && b.lower == 0:
		rate = min(s.MaxRate, b.upper*math.Exp(-step))
	case rate <= b.lower*math.Exp(step):
		rate = min(b.lower*math.Exp(step), s.MaxRate)
	}

	for first := true; ; first = false {
		last, err := s.try(ctx, t, max(rate, s.MinRate))
		if err != nil {
			return 0, err
		}
		if b = s.bracket(t); s.settled(b) {
			return s.startAfter(b), nil
		}
		middle := math.Sqrt(b.lower) * math.Sqrt(b.upper)
		if last.verdict(t) == passed {
			rate = min(b.lower*math.Exp(step), middle, s.MaxRate)
		} else {
			// What an overloaded router let through is close to what it can take.
			forwarded := last.forwarded() / (1 - t.lossRatio) * math.Exp(-step/2)
			rate = min(b.upper*math.Exp(-step), forwarded)
			if rate <= b.lower*math.Exp(step) {
				rate = middle
			}
		}
		if !first {
			step = min(2*step, math.Ln2*4)
		}
	}
}

func (s *searcher) settled(b bracket) bool {
	return b.lower >= s.MaxRate || b.upper <= s.MinRate || b.lower >= b.upper*(1-s.Width)
}

// startAfter asks again for what the tester could not quite do: a longer trial
// at the rate that it reached by chance would only fall short of that.
func (s *searcher) startAfter(b bracket) float64 {
	if b.lowerTrial < 0 {
		return s.MinRate
	}
	return s.trials[b.lowerTrial].Asked
}

// try measures, and again while the tester may be to blame for the outcome.
func (s *searcher) try(ctx context.Context, t target, rate float64) (Trial, error) {
	for attempt := 1; ; attempt++ {
		frames, err := s.measure(ctx, rate, t.duration)
		if err != nil {
			return Trial{}, err
		}
		trial := Trial{Asked: rate, Duration: t.duration, Attempt: attempt, Frames: frames}
		trial.faltered = trial.short() && s.fastest() >= rate
		s.trials = append(s.trials, trial)
		if frames.Status == trafficgen.Invalid {
			return trial, errInvalid
		}
		if trial.verdict(t) != void {
			return trial, nil
		}
	}
}

// fastest returns the highest rate that the tester has shown it can keep.
func (s *searcher) fastest() (rate float64) {
	for _, t := range s.trials {
		rate = max(rate, t.Rate())
	}
	return rate
}
