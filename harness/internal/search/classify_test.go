package search

import (
	"slices"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

// The goals, trials and classes are those of the example search in RFC 9971.
// Its tables call the last two points lower bounds of the fourth goal, though they
// exceed by 43% and 27% where 20% is allowed. Here its appendix decides.
func TestClassesOfTheRFCsExample(t *testing.T) {
	const load, s = 1e6, time.Second
	targets := []target{
		{0, 0, 60 * s, 60 * s}, {0, 0.5, 60 * s, 120 * s}, {0.005, 0.5, s, 120 * s}, {0.005, 0.2, 60 * s, 60 * s},
	}
	var trials []Trial
	for point, p := range []struct {
		count    int
		duration time.Duration
		loss     float64
		want     []class
	}{
		{59, s, 0, []class{undecided, undecided, undecided, undecided}},
		{1, s, 0.01, []class{upperBound, undecided, undecided, undecided}},
		{59, s, 0.01, []class{upperBound, undecided, undecided, upperBound}},
		{1, s, 0, []class{upperBound, undecided, lowerBound, upperBound}},
		{1, 60 * s, 0.001, []class{upperBound, undecided, lowerBound, upperBound}},
		{1, 60 * s, 0, []class{upperBound, lowerBound, lowerBound, upperBound}},
	} {
		sent := load * p.duration.Seconds()
		frames := trafficgen.Result{Rate: load, Sent: uint64(sent), Lost: uint64(sent * p.loss)}
		trials = append(trials, slices.Repeat([]Trial{{Load: load, Duration: p.duration, Frames: frames}}, p.count)...)
		for i, target := range targets {
			if got := target.classify(trials); got != p.want[i] {
				t.Errorf("point %d, goal %d: class %d, want %d", point+1, i+1, got, p.want[i])
			}
		}
	}
	for goal, want := range map[int]float64{2: 1e6, 3: 1e6, 4: 999_000} {
		if got := trials[targets[goal-1].quantile(trials, load)].forwarded(); got != want {
			t.Errorf("goal %d: conditional throughput %v, want %v", goal, got, want)
		}
	}
}
