package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

// A machine is a known truth: routers that never change, on a host whose speed does.
type machine struct {
	host      Host
	reference bool
	speed     func(*rand.Rand) float64 // the logarithm of a run's slowness, with a mean of zero
	own       float64                  // how much each cell varies between runs beyond that
	noise     float64                  // and between rounds
}

func normal(deviation float64) func(*rand.Rand) float64 {
	return func(r *rand.Rand) float64 { return deviation * r.NormFloat64() }
}

// twoSpeeds is a guest whose SMT sibling is either idle or busy.
func twoSpeeds(r *rand.Rand) float64 { return math.Log(1.45) * (float64(r.IntN(2)) - 0.5) }

var machines = map[string]machine{
	"bare metal":                 {Host{"a", BareMetal}, true, normal(0.015), 0.01, 0.02},
	"a guest with two speeds":    {Host{"a", Virtual}, true, twoSpeeds, 0.04, 0.05},
	"a guest that wanders":       {Host{"a", Virtual}, true, normal(0.12), 0.04, 0.05},
	"a guest, no reference":      {Host{"a", Virtual}, false, twoSpeeds, 0.04, 0.05},
	"somebody else's, wandering": {Host{"", Opaque}, false, normal(0.1), 0.02, 0.03},
}

const (
	truth       = 2000.0
	cells       = 12
	simulations = 300
)

// run measures every cell for ten rounds, of which one in thirty is disturbed.
func (m machine) run(r *rand.Rand, metric Metric, start time.Time) []Sample {
	speed, batch := m.speed(r), Batch{Run: r.Uint64()}
	samples := make([]Sample, cells)
	for i := range samples {
		samples[i] = Sample{Metric: metric, Host: m.host}
		level := speed + m.own*r.NormFloat64()
		for n := range 10 {
			slowness := level + m.noise*r.NormFloat64()
			if r.IntN(30) == 0 {
				slowness += 10 * m.noise
			}
			round := Round{Batch: batch, Number: n, Time: start.Add(time.Duration(n)), Value: truth * math.Exp(-float64(metric.Better)*slowness)}
			if m.reference {
				round.Reference = time.Duration(40_000 * math.Exp(speed+0.01*r.NormFloat64()))
			}
			samples[i].Rounds = append(samples[i].Rounds, round)
		}
	}
	return samples
}

// sides makes so many runs of each in turns, and pools them.
func (m machine) sides(r *rand.Rand, metric Metric, runs int) (was, is []Sample) {
	var sides [2][cells][]Sample
	for n := range 2 * runs {
		for i, s := range m.run(r, metric, time.Unix(3600*int64(n), 0)) {
			sides[n%2][i] = append(sides[n%2][i], s)
		}
	}
	for i := range cells {
		was, is = append(was, Pool(sides[0][i]...)), append(is, Pool(sides[1][i]...))
	}
	return was, is
}

func times(s Sample, factor float64) Sample {
	return s.Combine(s, func(v, _ float64) float64 { return v * factor })
}

// tally counts how often something held.
type tally struct{ held, of int }

func (c *tally) add(held bool) {
	if c.of++; held {
		c.held++
	}
}

func (c tally) percent() float64 { return 100 * float64(c.held) / float64(c.of) }

func (i Interval) holds(v float64) bool { return i.Low <= v && v <= i.High }

func TestVerdictsOnRunsThatDrift(t *testing.T) {
	testenv.VerySlow(t, "thousands of comparisons")
	for name, m := range machines {
		for _, runs := range []int{1, 2, 3, 5} {
			t.Run(fmt.Sprintf("%s, %d a side", name, runs), func(t *testing.T) {
				t.Parallel()
				r := rand.New(rand.NewPCG(1, uint64(runs)))
				var wrong, found, covered tally
				var sizes []float64
				for n := range simulations {
					metric := []Metric{LatencyP50, rate}[n%2]
					was, is := m.sides(r, metric, runs)
					differs := false
					for i := range was {
						differs = differs || Compare(was[i], is[i], cells).Verdict != NoDifference
						covered.add(was[i].Estimate().Interval.holds(truth))
					}
					wrong.add(differs)

					// What one comparison says it can detect is put to another, of fresh runs.
					d := Compare(was[0], is[0], cells)
					size, _ := d.Detectable()
					was, is = m.sides(r, metric, runs)
					found.add(Compare(was[0], times(is[0], 1-float64(metric.Better)*size/d.Old), cells).Verdict == Worse)
					sizes = append(sizes, 100*size/d.Old)
				}
				t.Logf("false in %.1f%% of tables; %.0f%% detectable and found in %.1f%%; %.1f%% covered",
					wrong.percent(), Median.Of(sizes), found.percent(), covered.percent())
				if wrong.percent() > 5 || found.percent() < 80 || covered.percent() < 93 {
					t.Error("want at most 5% false, at least 80% found and at least 93% covered")
				}
			})
		}
	}
}

func TestTwoSingleRunsCatchHalfTheThroughput(t *testing.T) {
	for name, m := range machines {
		r := rand.New(rand.NewPCG(2, 2))
		var found tally
		for range simulations {
			was, is := m.sides(r, rate, 1)
			found.add(Compare(was[0], times(is[0], 0.5), cells).Verdict == Worse)
		}
		t.Logf("%s: %.1f%%", name, found.percent())
		if m.reference && found.percent() < 90 || found.percent() < 70 {
			t.Errorf("%s: caught in %.1f%%", name, found.percent())
		}
	}
}

// takingTurns gives two routers that were built alike, of which the second is slower by that factor.
func takingTurns(r *rand.Rand, rounds int, factor float64) (was, is Sample) {
	was, is = Sample{Metric: LatencyP50, Host: Host{"a", Virtual}}, Sample{Metric: LatencyP50, Host: Host{"a", Virtual}}
	layout := 0.003 * r.NormFloat64()
	for n := range rounds {
		speed := twoSpeeds(r)
		was.Rounds = append(was.Rounds, Round{Number: n, Value: truth * math.Exp(speed+0.02*r.NormFloat64())})
		is.Rounds = append(is.Rounds, Round{Number: n, Value: factor * truth * math.Exp(speed+layout+0.02*r.NormFloat64())})
	}
	return was, is
}

func TestVerdictsOnRoundsThatTakeTurns(t *testing.T) {
	for _, rounds := range []int{6, 10, 100} {
		r := rand.New(rand.NewPCG(3, uint64(rounds)))
		var wrong, found, covered tally
		for range simulations {
			var d Difference
			differs := false
			for range cells {
				was, is := takingTurns(r, rounds, 1)
				d = Compare(was, is, cells)
				differs = differs || d.Verdict != NoDifference
			}
			wrong.add(differs)
			size, _ := d.Detectable()
			was, is := takingTurns(r, rounds, 1+size/d.Old)
			slower := Compare(was, is, cells)
			found.add(slower.Verdict == Worse)
			covered.add(slower.RatioInterval().holds(1 + size/d.Old))
		}
		t.Logf("%d rounds: false in %.1f%% of tables; found in %.1f%%; %.1f%% covered", rounds, wrong.percent(), found.percent(), covered.percent())
		if wrong.percent() > 5 || found.percent() < 80 || covered.percent() < 93 {
			t.Error("want at most 5% false, at least 80% found and at least 93% covered")
		}
	}
}

func TestLimitPassesNoRegressionAndItsAdviceHolds(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	var passed, decided tally
	for range simulations {
		was, is := takingTurns(r, 6, 1.04)
		passed.add(Compare(was, is, 1).Against(3) == Within)

		was, is = takingTurns(r, 6, 1)
		if d := Compare(was, is, cells); d.Against(3) == Undecided && d.Needs(3).Rounds > 0 {
			was, is = takingTurns(r, d.Needs(3).Rounds, 1)
			decided.add(Compare(was, is, cells).Against(3) == Within)
		}
	}
	t.Logf("4%% passed a limit of 3%% in %.1f%%; the rounds advised decided %.1f%% of %d", passed.percent(), decided.percent(), decided.of)
	if passed.percent() > 1 || decided.percent() < 70 {
		t.Fail()
	}
}

func TestRunsOfAGuestInARowShareItsSpeed(t *testing.T) {
	m, r := machines["a guest, no reference"], rand.New(rand.NewPCG(5, 5))
	stretch := func(start time.Duration, speed float64) Sample {
		m.speed = func(*rand.Rand) float64 { return speed }
		var runs []Sample
		for n := range 10 {
			runs = append(runs, m.run(r, LatencyP50, time.Unix(0, 0).Add(start+time.Duration(n)*time.Minute))[0])
		}
		return Pool(runs...)
	}
	if d := Compare(stretch(0, 0), stretch(10*time.Minute, math.Log(1.35)), 1); d.Verdict != NoDifference {
		t.Errorf("ten fast minutes and ten slow ones are %s", d.Verdict)
	}
}

func TestADifferenceDriftsWithItsBaseline(t *testing.T) {
	was, is := takingTurns(rand.New(rand.NewPCG(7, 7)), 100, 0.1)
	d := Compare(was, is, 1)
	if slower := 1.2 * d.Delta; d.Interval.holds(slower) || !d.LongRun().holds(slower) {
		t.Errorf("a fifth more than %.0f should lie outside %v, and within %v", d.Delta, d.Interval, d.LongRun())
	}
}

func TestACopyOfARunCountsOnce(t *testing.T) {
	run := machines["bare metal"].run(rand.New(rand.NewPCG(6, 6)), rate, time.Unix(1, 0))[0]
	if n := len(Pool(run, run).Rounds); n != len(run.Rounds) {
		t.Errorf("%d rounds", n)
	}
}

var rate = Metric{Name: "pdr", Unit: "pps", Better: Higher}
