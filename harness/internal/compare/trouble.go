package compare

import (
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

// trouble keeps a comparison that could not have found a regression from passing.
func (c *Comparison) trouble(figures []*figure.Figure) string {
	for _, f := range figures {
		if f.Status == result.Failed || f.Status == result.Invalid {
			return fmt.Sprintf("the cell %s is marked %s: %s", f.Cell, f.Status, f.Reason)
		}
	}
	if len(c.Pairs) == 0 {
		return "no cell of one side has its like on the other; pick what is to differ with --old and --new"
	}
	if !slices.ContainsFunc(c.Pairs, func(p *Pair) bool { return p.Verdict != NotCompared }) {
		return "no pair could be compared: " + c.Pairs[0].Reason
	}
	if c.FailAbove == nil {
		return ""
	}
	undecided := slices.DeleteFunc(slices.Clone(c.Pairs), func(p *Pair) bool { return !p.Undecided })
	for _, p := range undecided {
		if p.Verdict == NotCompared || p.old.AtLeast {
			return fmt.Sprintf("--fail-above cannot judge %s of %s: %s", p.Metric, p.NewCell, p.Reason)
		}
	}
	if len(c.OnlyOld) > 0 {
		return fmt.Sprintf("--fail-above cannot judge %s that the new side lacks, such as %s; leave cells out with --old",
			figure.Count(len(c.OnlyOld), "cell"), c.OnlyOld[0])
	}
	if len(undecided) > 0 {
		return fmt.Sprintf("--fail-above cannot judge %s, which may or may not be worse by more than %g%%. %s",
			figure.Count(len(undecided), "pair"), *c.FailAbove, c.advise(undecided))
	}
	return ""
}

const inOneRun = "measure both sides in one run, as two boots or paths that take turns"

// advise says what would decide the pairs.
func (c *Comparison) advise(undecided []*Pair) string {
	for _, p := range undecided {
		if p.need == (analysis.Need{}) {
			return fmt.Sprintf("Not even a thousand rounds or runs would tell for %s of %s. Raise the limit%s.",
				p.Metric, p.NewCell, map[analysis.Test]string{analysis.Apart: ", or " + inOneRun}[p.Test])
		}
	}
	for _, p := range undecided {
		c.RoundsNeeded, c.RunsNeeded = max(c.RoundsNeeded, p.need.Rounds), max(c.RunsNeeded, p.need.Runs)
	}
	if c.RunsNeeded > 0 {
		c.RoundsNeeded = 0
		return fmt.Sprintf("More rounds would not tell, as runs differ by more than that. About %d runs on each side would, "+
			"made in turns and given as OLD... -- NEW...; or %s.", c.RunsNeeded, inOneRun)
	}
	return fmt.Sprintf("About %d rounds would tell.", c.RoundsNeeded)
}
