package result

import (
	"maps"
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
	"golang.org/x/perf/benchmath"
)

const (
	confidence = 0.95

	// minRounds is the fewest from which a median gets a 95% interval.
	minRounds = 6
)

// A series holds one figure for each round. Packets within a round share the
// machine's mood of the moment, so only rounds count as independent.
type series map[int]float64

// An estimate is a figure with its interval. Either may be unknown.
type estimate struct{ value, low, high *float64 }

// minus pairs the rounds that both series have. What the machine did to both
// in a round cancels out.
func (s series) minus(baseline series) series {
	differences := series{}
	for round, v := range s {
		if b, ok := baseline[round]; ok {
			differences[round] = v - b
		}
	}
	return differences
}

// median takes its interval from the ranks, and so assumes no distribution:
// a machine that flips between two speeds gives none that has a name.
func (s series) median() estimate {
	if len(s) == 0 {
		return estimate{}
	}
	sample := benchmath.NewSample(slices.Sorted(maps.Values(s)), &benchmath.DefaultThresholds)
	summary := benchmath.AssumeNothing.Summary(sample, confidence)
	return s.estimate(summary.Center, summary.Lo, summary.Hi)
}

// mean is for loss, where a median would hide a bad round.
func (s series) mean() estimate {
	if len(s) == 0 {
		return estimate{}
	}
	return s.estimate(stats.MeanCI(slices.Sorted(maps.Values(s)), confidence))
}

func (s series) estimate(value, low, high float64) estimate {
	if len(s) < minRounds {
		return estimate{value: finite(value)}
	}
	return estimate{finite(value), finite(low), finite(high)}
}

// within keeps an interval inside the values that are possible.
func (e estimate) within(low, high float64) estimate {
	if e.low != nil && e.high != nil {
		e.low, e.high = new(max(*e.low, low)), new(min(*e.high, high))
	}
	return e
}

// finite also drops the digits that are only the arithmetic's own noise.
func finite(v float64) *float64 {
	if math.IsInf(v, 0) || math.IsNaN(v) {
		return nil
	}
	return new(math.Round(v*1e6) / 1e6)
}
