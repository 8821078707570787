package analysis

import (
	"cmp"
	"math"
	"slices"
)

// Detectable returns the smallest worsening, in the metric's unit, that such a
// comparison shows at least four times in five. It is not known with too few rounds.
func (d Difference) Detectable() (size float64, known bool) {
	switch {
	case d.Test == Exact:
		return d.scale.metric.Wobble * math.Abs(d.Old), true
	case d.models == nil:
		return 0, false
	}
	size = d.forecast() + max(math.Abs(d.slowdown), 0.75*d.stray)
	if d.scale.log {
		size = math.Abs(d.Old * math.Expm1(size*float64(-d.scale.metric.Better)))
	}
	return max(size, d.floor), true
}

func (d Difference) forecast() float64 { return d.uncertainty().forecast(d.share(errorRate)) }

// A Standing is where a difference lies against a limit on worsening.
type Standing int

// The standings. Only an interval that lies wholly on one side decides.
const (
	Undecided Standing = iota
	Within
	Beyond
)

// Against holds the difference against a limit, in percent of the old value.
func (d Difference) Against(percent float64) Standing {
	switch {
	case d.ideal:
		return Within
	case d.Interval == nil:
		return Undecided
	}
	return d.standing(*d.Interval, percent)
}

func (d Difference) standing(worsening Interval, percent float64) Standing {
	if d.scale.metric.Better == Higher {
		worsening = Interval{-worsening.High, -worsening.Low}
	}
	limit := percent * math.Abs(d.Old) / 100
	switch {
	case worsening.Low > limit && d.Verdict == Worse:
		return Beyond
	case worsening.High <= limit, d.Test == Exact && worsening.High <= d.scale.metric.Wobble*math.Abs(d.Old):
		return Within
	// No share of a loss near zero can be told, so one that is not shown to rise need only stay small.
	case d.scale.metric.Summary == Mean && d.Verdict != Worse && worsening.High <= PartialLoss:
		return Within
	}
	return Undecided
}

// A Need is how much must be measured in all. It is zero where no amount would do.
type Need struct {
	Rounds int // in each run
	Runs   int // on each side, where rounds alone will not do
}

// mostNeeded is the most rounds that a profile takes, and more runs than anybody makes.
const mostNeeded = 1000

// Needs returns about how much would decide an undecided difference. It takes a
// change that is not shown to be none, unless then no amount would do.
func (d Difference) Needs(percent float64) Need {
	switch {
	case d.Test == Exact || d.scale.metric.Summary == Highest:
		return Need{}
	case d.models == nil:
		return Need{Rounds: MinRounds}
	}
	d.slowdown = 0
	if d.Verdict == NoDifference {
		unchanged := d
		unchanged.centre, unchanged.Delta = 0, 0
		return cmp.Or(unchanged.needs(percent), d.needs(percent))
	}
	return d.needs(percent)
}

func (d Difference) needs(percent float64) Need {
	rounds, batches := 0, 0
	for _, m := range d.models {
		rounds, batches = max(rounds, m.rounds/m.runs), max(batches, m.batches)
	}
	if n := d.fewest(rounds, percent, model.withRounds); n > 0 || d.Test == Paired {
		return Need{Rounds: n}
	}
	return Need{Runs: d.fewest(batches, percent, model.withBatches)}
}

// fewest returns the first amount above have with which the difference would be decided, or zero.
func (d Difference) fewest(have int, percent float64, with func(model, int) model) int {
	models := d.models
	d.models = slices.Clone(models)
	for n := have + 1; n <= mostNeeded; n += 1 + n/20 {
		for i, m := range models {
			d.models[i] = with(m, n)
		}
		if d.standing(d.interval(d.forecast()), percent) != Undecided {
			return n
		}
	}
	return 0
}

// withRounds forecasts the model for so many rounds in each run.
func (m model) withRounds(n int) model {
	more := float64(n*m.runs) / float64(m.rounds)
	m.within, m.withinDF = m.within/more, m.withinDF*more
	return m
}

// withBatches forecasts the model for so many independent batches. Those that
// have not been seen to vary are taken to vary as assumed.
func (m model) withBatches(n int) model {
	if m.batches < shortestBatch {
		m.between = max(m.between, m.within+m.drift*m.drift/4)
	}
	m.batches, m.independent = n, n
	return m
}
