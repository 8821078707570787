package search

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

const lineRate = 14_880_952

func goalFor(duration time.Duration) Goal {
	return Goal{LossRatios: []float64{0, 0.005}, MinRate: 100, MaxRate: lineRate, Width: 0.005, Duration: duration}
}

// forSeeds gives check a plain router and a goal, different for each seed and the same on every run.
func forSeeds(t *testing.T, check func(b *bed, goal Goal)) {
	t.Helper()
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		goal := goalFor([]time.Duration{80 * time.Millisecond, time.Second, 2 * time.Second, time.Minute}[random.IntN(4)])
		goal.Width = []float64{0.001, 0.005, 0.05}[random.IntN(3)]
		if random.IntN(2) == 0 {
			goal.MaxRate = math.Inf(1)
		}
		b := &bed{capacity: 2e4 * math.Pow(500, random.Float64()), buffer: float64(random.IntN(4096)), ceiling: 2e7, random: random}
		if check(b, goal); t.Failed() {
			t.Fatalf("seed %d: %+v with %+v", seed, *b, goal)
		}
	}
}

// searched checks what must hold whatever the router does: every bound has a trial behind it.
func searched(t *testing.T, b *bed, goal Goal) (ndr, pdr Bounds) {
	t.Helper()
	result, err := Run(t.Context(), goal, b.measure)
	if err != nil {
		t.Error(err)
		return ndr, pdr
	}
	for _, trial := range result.Trials {
		if trial.Asked < goal.MinRate || trial.Asked > goal.MaxRate || trial.Duration > goal.Duration || trial.Attempt > MaxAttempts {
			t.Errorf("a trial outside the goal: %+v", trial)
		}
	}
	for _, found := range result.Bounds {
		checkLower(t, goal, result, found)
		checkUpper(t, goal, result, found)
	}
	ndr, pdr = result.Bounds[0], result.Bounds[1]
	if ndr.Lower > pdr.Lower && !pdr.TesterLimited {
		t.Errorf("NDR %+v is above PDR %+v", ndr, pdr)
	}
	return ndr, pdr
}

func lossy(b Bounds, f trafficgen.Result) bool { return float64(f.Lost) > b.LossRatio*float64(f.Sent) }

func checkLower(t *testing.T, goal Goal, result Result, found Bounds) {
	t.Helper()
	if found.Lower > 0 {
		proof := result.Trials[found.LowerTrial]
		proof.Frames.Lost += proof.Frames.TesterDrops
		if proof.Duration != goal.Duration || lossy(found, proof.Frames) || proof.Frames.Rate+0.5 < found.Lower {
			t.Errorf("%+v rests on %+v", found, proof)
		}
	}
	if i := slices.IndexFunc(result.Trials, func(t Trial) bool {
		return t.Duration == goal.Duration && lossy(found, t.Frames) && t.Frames.Lost > 1 && t.Frames.Bunched == 0 && !t.faltered &&
			!math.IsInf(t.Asked, 1) && t.Rate() < found.Lower
	}); i >= 0 {
		t.Errorf("%+v overlooks %+v", found, result.Trials[i])
	}
}

func checkUpper(t *testing.T, goal Goal, result Result, found Bounds) {
	t.Helper()
	if found.Upper == 0 {
		if !found.TesterLimited && found.Lower < goal.MaxRate*(1-rateTolerance) {
			t.Errorf("%+v has no upper bound, and no reason", found)
		}
		return
	}
	if !slices.ContainsFunc(result.Trials, func(t Trial) bool { return math.Ceil(t.Rate()) == found.Upper && lossy(found, t.Frames) }) {
		t.Errorf("no trial lost frames at the upper bound of %+v", found)
	}
	if found.Lower >= found.Upper || found.Upper > goal.MinRate && found.Lower < found.Upper*(1-goal.Width)-2 {
		t.Errorf("%+v is not within a width of %v", found, goal.Width)
	}
}

func encloses(t *testing.T, found Bounds, low, high float64) {
	t.Helper()
	const wholeFrames = 30 // a second, in the shortest trial
	if found.Lower > high+wholeFrames || found.Upper < low-wholeFrames {
		t.Errorf("%+v, but the answer is from %.0f to %.0f", found, low, high)
	}
}

func TestBoundsEncloseTheAnswer(t *testing.T) {
	forSeeds(t, func(b *bed, goal Goal) {
		b.noise = []float64{0, 0, 0.01, 0.3}[b.random.IntN(4)]
		ndr, pdr := searched(t, b, goal)
		for _, found := range []Bounds{ndr, pdr} {
			limit := b.limit(found.LossRatio, goal.Duration)
			encloses(t, found, limit*(1-b.noise), limit*(1+b.noise))
		}
	})
}

func TestRouterThatCollapsesUnderOverload(t *testing.T) {
	forSeeds(t, func(b *bed, goal Goal) {
		b.collapse, b.buffer = 2*b.random.Float64(), 0
		ndr, pdr := searched(t, b, goal)
		encloses(t, ndr, b.capacity, b.capacity)
		encloses(t, pdr, b.capacity, b.capacity/0.995)
	})
}

func TestRouterThatIsLossyAtSomeLowerRates(t *testing.T) {
	forSeeds(t, func(b *bed, goal Goal) {
		b.hole[0] = b.capacity * (0.5 + b.random.Float64()/2)
		b.hole[1] = b.hole[0] * (1 + b.random.Float64()/4)
		ndr, _ := searched(t, b, goal)
		encloses(t, ndr, b.hole[0], b.limit(0, goal.Duration))
	})
}

func TestDeadAndLeakyRouters(t *testing.T) {
	forSeeds(t, func(b *bed, goal Goal) {
		b.leak = []float64{1, 0.02, 0.001}[b.random.IntN(3)]
		ndr, pdr := searched(t, b, goal)
		if ndr.Lower != 0 || ndr.Upper != goal.MinRate || ndr.LowerTrial != -1 {
			t.Errorf("NDR %+v, though every rate loses frames", ndr)
		}
		if limit := b.limit(0.005, goal.Duration); b.leak < 0.005 {
			encloses(t, pdr, limit, limit)
		} else if pdr.Lower != 0 {
			t.Errorf("PDR %+v, though every rate loses too many", pdr)
		}
	})
}

func TestLosslessRouterShowsOnlyALimit(t *testing.T) {
	forSeeds(t, func(b *bed, goal Goal) {
		limit := b.capacity
		b.capacity, goal.MaxRate = 1e12, max(goal.MaxRate, 2*limit)
		kind := b.random.IntN(3)
		*[]*float64{&goal.MaxRate, &b.ceiling, &b.intake}[kind] = limit
		ndr, _ := searched(t, b, goal)
		if ndr.Upper != 0 || ndr.TesterLimited != (kind > 0) || ndr.Lower > limit+30 || ndr.Lower < limit*(1-goal.Width)-30 {
			t.Errorf("%+v, with limit %d at %.0f", ndr, kind, limit)
		}
	})
}

func TestStallsAreNotHeldAgainstTheRouter(t *testing.T) {
	right, searches := 0, 0
	forSeeds(t, func(b *bed, goal Goal) {
		b.stalls, b.falters = 0.1, 0.05
		ndr, _ := searched(t, b, goal)
		limit := b.limit(0, goal.Duration)
		if searches++; ndr.Upper >= limit-30 {
			right++
		} else if !ndr.Stalled && !ndr.TesterLimited {
			t.Errorf("%+v is below %.0f and does not say why", ndr, limit)
		}
	})
	if right < searches*95/100 {
		t.Errorf("%d of %d searches were right", right, searches)
	}
}

func TestSenderThatAlwaysStalls(t *testing.T) {
	forSeeds(t, func(b *bed, goal Goal) {
		b.stalls = 1
		if ndr, _ := searched(t, b, goal); ndr.Lower != 0 || !ndr.Stalled && !ndr.TesterLimited {
			t.Errorf("NDR %+v", ndr)
		}
	})
}

func TestLossInBurstsIsTheTestersLimit(t *testing.T) {
	b := &bed{capacity: 1e6, ceiling: 2e7}
	result, err := Run(t.Context(), goalFor(time.Second), func(ctx context.Context, rate float64, d time.Duration) (trafficgen.Result, error) {
		frames, err := b.measure(ctx, rate, d)
		if rate > 3e5 && rate < 2e6 {
			frames.Bunched, frames.Lost = frames.Sent/2, frames.Sent/10
		}
		return frames, err
	})
	if err != nil {
		t.Fatal(err)
	}
	if trial := result.Record(0); trial.Status != "generator-limited" || !trial.Search.PDR.AtLeast || math.Abs(trial.Search.PDR.Lower/3e5-1) > 0.005 {
		t.Errorf("%s, PDR %+v", trial.Status, trial.Search.PDR)
	}
}

func TestLossWithoutAPaceIsNoBound(t *testing.T) {
	b, goal := &bed{capacity: 1e6, ceiling: 2e7}, NewGoal(0.005, 0.005, time.Second, 0, 0)
	result, err := Run(t.Context(), goal, func(ctx context.Context, rate float64, d time.Duration) (trafficgen.Result, error) {
		if math.IsInf(rate, 1) { // the sender had its CPU for a hundredth of the time
			return trafficgen.Result{Rate: 2e5, Sent: 10_000, Lost: 9_500}, nil
		}
		return b.measure(ctx, rate, d)
	})
	if err != nil {
		t.Fatal(err)
	}
	encloses(t, result.Bounds[0], 1e6, 1e6)
}

func TestFullLineIsTheRoutersFigure(t *testing.T) {
	for maxRate, want := range map[float64]string{0: "ok", 2e7: "ok", 1e6: "generator-limited"} {
		b := &bed{capacity: 1e9, ceiling: 2e7}
		result, err := Run(t.Context(), NewGoal(0.005, 0.005, time.Second, maxRate, lineRate), b.measure)
		if err != nil {
			t.Fatal(err)
		}
		trial := result.Record(lineRate)
		if share, _ := trial.Search.LineShare(trial.Search.NDR); string(trial.Status) != want || (share == 100) != (want == "ok") {
			t.Errorf("up to %v: %s at %v%% of the line", maxRate, trial.Status, share)
		}
	}
}

func TestErrorEndsTheSearch(t *testing.T) {
	b, broken := &bed{capacity: 1e6, ceiling: 2e7}, errors.New("broken")
	result, err := Run(t.Context(), goalFor(time.Second), func(ctx context.Context, rate float64, d time.Duration) (trafficgen.Result, error) {
		if b.trials == 2 {
			return trafficgen.Result{}, broken
		}
		return b.measure(ctx, rate, d)
	})
	if !errors.Is(err, broken) || len(result.Trials) != 2 || result.Bounds != nil {
		t.Errorf("%+v, %v", result, err)
	}
}

// The peer looks for NDR alone, and starts from the line rate as RFC 2544 does.
func TestHalfTheTrialTimeOfBisection(t *testing.T) {
	for _, duration := range []time.Duration{2 * time.Second, time.Minute} {
		var ours, bisection time.Duration
		forSeeds(t, func(b *bed, _ Goal) {
			b.noise, b.collapse = 0.002, b.random.Float64()/100
			goal, peer := goalFor(duration), *b
			searched(t, b, goal)
			for lower, upper, rate := 0.0, goal.MaxRate, goal.MaxRate; lower < upper*(1-goal.Width); rate = (lower + upper) / 2 {
				if frames, _ := peer.measure(t.Context(), rate, duration); frames.Lost == 0 {
					lower = rate
				} else {
					upper = rate
				}
			}
			ours, bisection = ours+b.spent, bisection+peer.spent
		})
		share := ours.Seconds() / bisection.Seconds()
		if t.Logf("final trials of %v: %.2f of the time", duration, share); share > 0.5 {
			t.Fail()
		}
	}
}
