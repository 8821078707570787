package search

import "math"

// Bounds enclose the highest rate with no more than some share of loss.
type Bounds struct {
	LossRatio float64

	// Lower was kept for the full duration within that loss, and no slower trial
	// went beyond it. It is zero if not even the goal's lowest rate was.
	Lower      float64
	LowerTrial int // index in the result's trials, or -1

	// Upper lost more. It is zero if the search ended at a limit that is not the
	// router's: the tester's own, or the goal's highest rate.
	Upper float64

	TesterLimited bool // the tester could not show the router at a higher rate
	Stalled       bool // the sender stalled in every attempt at Upper, and may have caused that loss
}

// A bracket is what the trials so far say about a target.
type bracket struct {
	target
	lower, upper           float64 // zero and infinity while unknown
	lowerTrial, upperTrial int     // -1 likewise
}

// bracket believes the slowest failure over any faster success.
func (s *searcher) bracket(t target) bracket {
	b := bracket{target: t, upper: math.Inf(1), lowerTrial: -1, upperTrial: -1}
	for i, trial := range s.trials {
		// A pass that fell short of its rate is as far as the tester goes.
		v := trial.verdict(t)
		if (v == failed || v == unknown || v == passed && trial.short()) && trial.Rate() <= b.upper {
			b.upper, b.upperTrial = trial.Rate(), i
		}
	}
	for i, trial := range s.trials {
		if rate := trial.Rate(); trial.verdict(t) == passed && rate >= b.lower && (rate < b.upper || i == b.upperTrial) {
			b.lower, b.lowerTrial = rate, i
		}
	}
	return b
}

// bounds rounds outwards, and claims no more than was sent.
func (b bracket) bounds(trials []Trial) Bounds {
	bounds := Bounds{LossRatio: b.lossRatio, LowerTrial: b.lowerTrial}
	if b.lowerTrial >= 0 {
		bounds.Lower = math.Floor(min(b.lower, math.Round(trials[b.lowerTrial].Frames.Rate)))
	}
	switch {
	case b.upperTrial < 0:
	case trials[b.upperTrial].verdict(b.target) == failed:
		bounds.Upper, bounds.Stalled = math.Ceil(b.upper), trials[b.upperTrial].stalled(b.lossRatio)
	default:
		bounds.TesterLimited = true
	}
	return bounds
}
