// Package compare tests whether two runs, or two parts of one, differ.
package compare

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Options say what to compare, and what counts as a regression.
type Options struct {
	Metrics   []string // by default the first of each cell
	FailAbove *float64 // percent
}

// A Comparison is the answer.
type Comparison struct {
	Old      string   `json:"old"`
	New      string   `json:"new"`
	PairedBy []string `json:"paired_by"` // what the two cells of a pair share
	Differs  []string `json:"differs"`   // what sets the sides apart, as "kernel: A -> B"
	Warnings []string `json:"warnings"`
	Pairs    []*Pair  `json:"pairs"`
	OnlyOld  []string `json:"only_old"` // cells without a partner
	OnlyNew  []string `json:"only_new"`

	FailAbove   *float64 `json:"fail_above"`
	Regressions int      `json:"regressions"`
	Trouble     string   `json:"trouble"` // why finding no regression proves nothing
}

// Sides compares each cell of one side with its like on the other.
func Sides(before, after Side, opts Options) (*Comparison, error) {
	olds, oldErr := before.figures()
	news, newErr := after.figures()
	if err := errors.Join(oldErr, newErr); err != nil {
		return nil, err
	}
	if err := checkMetrics(slices.Concat(olds, news), opts.Metrics); err != nil {
		return nil, err
	}
	wanted := func(f *figure.Figure) bool {
		return slices.Contains(opts.Metrics, f.Metric) || len(opts.Metrics) == 0 && f.Main
	}
	olds, news = figure.Where(olds, wanted), figure.Where(news, wanted)

	c := &Comparison{Old: before.String(), New: after.String(), FailAbove: opts.FailAbove, Warnings: []string{}}
	picked := slices.Concat(before.picked(), after.picked())
	c.pair(olds, news, picked)
	for _, p := range c.Pairs {
		p.judge(opts.FailAbove)
		if p.Regression {
			c.Regressions++
		}
	}
	c.warn(picked)
	c.Trouble = c.trouble(slices.Concat(olds, news))
	return c, nil
}

func checkMetrics(figures []*figure.Figure, asked []string) error {
	var have []string
	for _, group := range figure.Group(figures, func(f *figure.Figure) string { return f.Metric }) {
		have = append(have, group[0].Metric)
	}
	for _, metric := range asked {
		if !slices.Contains(have, metric) {
			return fmt.Errorf("neither side has the metric %q; they have %s", metric, strings.Join(have, ", "))
		}
	}
	return nil
}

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
	for _, p := range c.Pairs {
		if p.undecided || p.Verdict == NotCompared && !p.cannotBeWorse() {
			return fmt.Sprintf("--fail-above cannot judge %s of %s: %s", p.Metric, p.NewCell, p.Reason)
		}
	}
	if len(c.OnlyOld) > 0 {
		return fmt.Sprintf("--fail-above cannot judge %s that the new side lacks, such as %s; leave cells out with --old",
			figure.Count(len(c.OnlyOld), "cell"), c.OnlyOld[0])
	}
	return ""
}

func (c *Comparison) addWarning(text string) {
	if !slices.Contains(c.Warnings, text) {
		c.Warnings = append(c.Warnings, text)
	}
}

// loadsDiffer overlooks the 1% by which two searches of one router do.
func loadsDiffer(was, is *int) bool {
	return was != nil && is != nil && float64(max(*was, *is)) > 1.01*float64(min(*was, *is))
}

func (c *Comparison) warn(picked []figure.Trait) {
	for _, p := range c.Pairs {
		if p.Verdict == NotCompared {
			continue
		}
		switch p.old.Nature() {
		case figure.Counted:
			c.addWarning("EMULATED: these are counts of instructions, not time. They show that a cost exists, not its size.")
		case figure.Emulated:
			c.addWarning("EMULATED: these figures are QEMU's, and say nothing about any hardware.")
		}
		if p.Test == UTest {
			c.addWarning("The two sides were timed apart, and machines drift: a difference of a few percent may be the day's, " +
				"however small its p. Boots of one run take turns, and are free of that.")
		}
		if was, is := p.old.Load, p.new.Load; loadsDiffer(was, is) {
			c.addWarning(fmt.Sprintf("The sides were under different loads in %s: %s against %s.",
				sharedName(p.OldCell, p.NewCell), figure.Quantity(float64(*was), "pps"), figure.Quantity(float64(*is), "pps")))
		}
		for _, t := range figure.Conditions {
			was, is := p.old.Trait(t), p.new.Trait(t)
			if was != is && was != "" && is != "" && (t != figure.Routes || !slices.Contains(picked, figure.Table)) {
				c.addWarning(fmt.Sprintf("The sides also differ in %s: %s against %s.", t.Words(), was, is))
			}
		}
	}
}
