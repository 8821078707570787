package compare

import (
	"fmt"
	"math"

	"golang.org/x/perf/benchmath"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

// A Verdict says what became of a figure from the old side to the new.
type Verdict string

// The verdicts.
const (
	Better       Verdict = "better"
	Worse        Verdict = "worse"
	NoDifference Verdict = "no difference shown"
	NotCompared  Verdict = "not compared"
)

// A Test is how a verdict was reached.
type Test string

// The tests.
const (
	Exact  Test = "exact"  // counts of instructions or routes
	Paired Test = "paired" // the 95% interval of the median difference, round by round
	UTest  Test = "u-test" // Mann-Whitney, on rounds that did not take turns

	PairedMean Test = "paired-mean" // for loss, the 95% interval of the mean difference
	NewLoss    Test = "new-loss"    // the old side lost nothing in any round, and the new one did
)

const unrankedBound = "a lower bound cannot be ranked"

// A Pair is one metric of a cell on each side. A number is nil where it is not known.
type Pair struct {
	Metric    string   `json:"metric"`
	OldCell   string   `json:"old_cell"`
	NewCell   string   `json:"new_cell"`
	Old       *float64 `json:"old"`
	New       *float64 `json:"new"`
	Unit      string   `json:"unit"` // empty if the sides have different ones
	Emulated  bool     `json:"emulated"`
	OldRounds int      `json:"old_rounds"`
	NewRounds int      `json:"new_rounds"`

	Delta     *float64 `json:"delta"` // new minus old
	DeltaLow  *float64 `json:"delta_low"`
	DeltaHigh *float64 `json:"delta_high"`
	Percent   *float64 `json:"percent"` // delta, of old
	P         *float64 `json:"p"`

	Test       Test    `json:"test"`
	Verdict    Verdict `json:"verdict"`
	Reason     string  `json:"reason"`
	Regression bool    `json:"regression"` // worse, by more than the limit

	old, new  *figure.Figure
	undecided bool // the test could not have shown a regression that may be there
}

func newPair(was, is *figure.Figure) *Pair {
	p := &Pair{
		Metric: was.Metric, OldCell: was.Cell, NewCell: is.Cell, Old: was.Value, New: is.Value,
		Emulated: was.Emulated || is.Emulated, OldRounds: was.Rounds, NewRounds: is.Rounds, old: was, new: is,
	}
	if was.Unit == is.Unit {
		p.Unit = was.Unit
	}
	return p
}

func (p *Pair) judge(failAbove *float64) {
	if p.Reason = p.obstacle(); p.Reason != "" {
		p.Verdict = NotCompared
		return
	}
	p.Delta = new(*p.New - *p.Old)
	var shown bool
	switch {
	case isLoss(p.old):
		shown = p.testLoss()
	case p.old.Exact():
		shown = p.testExact()
	case figure.TookTurns(p.old, p.new):
		shown = p.testPaired()
	default:
		shown = p.testApart()
	}
	size := math.Inf(1) // from nothing to something is beyond any limit
	if *p.Old != 0 {
		p.Percent = new(100 * *p.Delta / math.Abs(*p.Old))
		size = math.Abs(*p.Percent)
	}
	switch {
	case !shown || *p.Delta == 0:
		p.Verdict = NoDifference
		if isLoss(p.old) && *p.Delta > 0 && failAbove != nil && size > *failAbove {
			p.undecided = true
		}
	case (*p.Delta > 0) == p.old.HigherIsBetter():
		p.Verdict = Better
	default:
		p.Verdict, p.Regression = Worse, failAbove != nil && size > *failAbove
	}
}

// obstacle says why the two figures cannot be ranked, if so.
func (p *Pair) obstacle() string {
	was, is := p.old, p.new
	switch {
	case !was.Usable():
		return fmt.Sprintf("old: %s: %s", was.Text(), was.Reason)
	case !is.Usable():
		return fmt.Sprintf("new: %s: %s", is.Text(), is.Reason)
	case was.Nature() != is.Nature():
		return fmt.Sprintf("the old side is %s and the new one %s", was.Nature(), is.Nature())
	case was.Unit != is.Unit:
		return fmt.Sprintf("the old side is in %s and the new one in %s", was.Unit, is.Unit)
	case was.Method != is.Method:
		return fmt.Sprintf("lookups by %s and by %s time different things", was.Method, is.Method)
	// Only a figure below the other side's lower bound is known to differ from it.
	case was.AtLeast && (is.AtLeast || *is.Value >= *was.Value), is.AtLeast && *was.Value >= *is.Value:
		return unrankedBound
	case !was.Rankable() && !was.AtLeast, !is.Rankable() && !is.AtLeast:
		return "a figure taken at the generator's limit cannot be ranked"
	case was.ByRound == nil || is.ByRound == nil:
		return "this metric has no figure for each round"
	}
	return ""
}

// cannotBeWorse reports whether a pair that was not compared hides no regression:
// the old side could not do it at all, or the new one did all that there was to do.
func (p *Pair) cannotBeWorse() bool {
	was, is := p.old, p.new
	if was.Status == result.Unsupported {
		return true
	}
	if p.Reason != unrankedBound || !is.AtLeast {
		return false
	}
	fillsLine := is.Unit == "pps" && is.LineRate != nil && *is.Value >= *is.LineRate*0.99
	allFit := is.Unit == "routes"
	return fillsLine && *is.Value >= *was.Value*0.99 || (allFit || was.Rankable()) && *is.Value >= *was.Value
}

// testExact needs no statistics, but rounds that disagree must not overlap.
func (p *Pair) testExact() bool {
	p.Test = Exact
	was, is := p.old.Sample(), p.new.Sample()
	apart := 1 + countWobble(p.old.Row)
	return was[len(was)-1]*apart < is[0] || is[len(is)-1]*apart < was[0]
}

// countWobble is above the share by which two boots of one kernel count differently.
func countWobble(row result.Row) float64 {
	switch {
	case row.Unit != "instructions":
		return 0
	case row.Measure == result.Lookup:
		return 0.001
	}
	return 0.01
}

func (p *Pair) testPaired() bool {
	p.Test = Paired
	d := figure.Paired(p.new, p.old, func(is, was float64) float64 { return is - was })
	if d.Rounds > 0 {
		p.Delta, p.DeltaLow, p.DeltaHigh = &d.Value, d.Low, d.High
	}
	if d.Low == nil {
		p.lacksPairedRounds()
	}
	return d.Excludes(0)
}

func (p *Pair) lacksPairedRounds() {
	p.undecided, p.Reason = true, fmt.Sprintf("too few rounds to show one: it takes %d", figure.MinRounds)
}

func (p *Pair) testApart() bool {
	p.Test = UTest
	test := func(was, is []float64) benchmath.Comparison {
		thresholds := &benchmath.DefaultThresholds
		return benchmath.AssumeNothing.Compare(benchmath.NewSample(was, thresholds), benchmath.NewSample(is, thresholds))
	}
	was, is := p.old.Sample(), p.new.Sample()
	c := test(was, is)
	p.P = &c.P
	if c.P < c.Alpha {
		return true
	}
	// Would samples of these sizes show a difference if they lay wholly apart?
	ranks := make([]float64, len(was)+len(is))
	for i := range ranks {
		ranks[i] = float64(i)
	}
	if test(ranks[:len(was)], ranks[len(was):]).P >= c.Alpha {
		p.undecided, p.Reason = true, "too few rounds to show one: it takes 4 on each side"
	}
	return false
}
