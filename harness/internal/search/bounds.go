package search

import (
	"maps"
	"math"
	"slices"
)

const (
	// MaxAttempts is how many void trials in a row put a load beyond the tester.
	MaxAttempts = 5
	// Two are enough if the tester has never come within this share of the load.
	outOfReach = 0.1
	// testerWidth is how closely a search looks for a limit that is only the tester's.
	testerWidth = 0.05
)

// Bounds enclose the highest rate with no more than some share of loss.
type Bounds struct {
	LossRatio float64

	// Load is the relevant lower bound of RFC 9971, and Lower its conditional
	// throughput: what the router forwarded of the frames really sent. Both are
	// zero if not even the goal's lowest rate is a lower bound.
	Load, Lower float64
	LowerTrial  int // index in the result's trials, or -1

	// Upper is the relevant upper bound. It is zero if the search ended at a limit
	// that is not the router's: the tester's own, or the goal's highest rate.
	Upper float64

	// TesterLimit says why the tester could not show the router at a higher load, if so.
	TesterLimit string
}

// A bracket is what the trials so far say about a target.
type bracket struct {
	lower  float64 // zero while unknown
	upper  float64 // infinity likewise
	beyond float64 // the least load above lower that is beyond the tester; infinity likewise
}

// ceiling returns the load below which the search goes on.
func (b bracket) ceiling() float64 { return min(b.upper, b.beyond) }

// bracket believes the lowest upper bound over any higher lower bound. A load
// that the tester failed at counts only until it has managed a higher one.
func (s *searcher) bracket(t target) bracket {
	b := bracket{upper: math.Inf(1), beyond: math.Inf(1)}
	for _, load := range slices.Sorted(maps.Keys(s.byLoad)) {
		switch class := s.classify(t, load); {
		case class == upperBound:
			b.upper = min(b.upper, load)
		case class == lowerBound && load < b.upper:
			b.lower, b.beyond = load, math.Inf(1)
		case class == beyondTester:
			b.beyond = min(b.beyond, load)
		}
	}
	return b
}

func (s *searcher) classify(t target, load float64) class {
	if c := t.classify(s.byLoad[load]); c != undecided {
		return c
	}
	if t.voidsInARow(s.byLoad[load]) >= Attempts(load, s.fastest) {
		return beyondTester
	}
	return undecided
}

// Attempts returns how often a load is offered while its trials are void, given
// the highest rate that the tester has sent.
func Attempts(load, fastest float64) int {
	switch {
	case math.IsInf(load, 1):
		return 1
	case fastest < load*(1-outOfReach):
		return 2
	}
	return MaxAttempts
}

func (s *searcher) routersLimit(b bracket) bool {
	return b.upper <= s.MinRate || b.lower >= b.upper*(1-s.Width)
}

func (s *searcher) settled(b bracket) bool {
	return s.routersLimit(b) || b.lower >= s.MaxRate || b.beyond <= s.MinRate || b.lower >= b.beyond*(1-max(s.Width, testerWidth))
}

// bounds rounds outwards.
func (s *searcher) bounds(t target) Bounds {
	b := s.bracket(t)
	bounds := Bounds{LossRatio: t.lossRatio, Load: b.lower, LowerTrial: -1}
	if b.lower > 0 {
		bounds.LowerTrial = t.quantile(s.trials, b.lower)
		proof := s.trials[bounds.LowerTrial]
		bounds.Lower = math.Floor(min(math.Round(proof.Frames.Rate), b.lower) * (1 - proof.mostLost()))
	}
	switch {
	case s.routersLimit(b):
		bounds.Upper = math.Ceil(b.upper)
	case b.lower < s.MaxRate:
		void := s.byLoad[b.beyond]
		bounds.TesterLimit = void[len(void)-1].Void(t.lossRatio)
	}
	return bounds
}
