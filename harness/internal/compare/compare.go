// Package compare tests whether two sets of runs, or two parts of them, differ.
package compare

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
)

// Options say what to compare, and what counts as a regression.
type Options struct {
	Metrics   []string // by default the headline ones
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

	// About how much would let FailAbove decide: rounds in each run, or else runs on each side.
	RoundsNeeded int `json:"rounds_needed,omitempty"`
	RunsNeeded   int `json:"runs_needed,omitempty"`
}

// Sides compares each cell of one side with its like on the other.
func Sides(before, after Side, opts Options) (*Comparison, error) {
	if err := checkApart(before, after); err != nil {
		return nil, err
	}
	olds, oldErr := before.figures()
	news, newErr := after.figures()
	if err := errors.Join(oldErr, newErr); err != nil {
		return nil, err
	}
	if err := checkMetrics(slices.Concat(olds, news), opts.Metrics); err != nil {
		return nil, err
	}
	wanted := func(f *figure.Figure) bool {
		return slices.Contains(opts.Metrics, f.Metric) || len(opts.Metrics) == 0 && f.Sample.Metric.Headline
	}
	olds, oldErr = pool(figure.Where(olds, wanted))
	news, newErr = pool(figure.Where(news, wanted))
	if err := errors.Join(oldErr, newErr); err != nil {
		return nil, err
	}

	c := &Comparison{Old: before.String(), New: after.String(), FailAbove: opts.FailAbove, Warnings: []string{}}
	picked := slices.Concat(before.picked(), after.picked())
	c.pair(olds, news, picked)
	among := 0
	for _, p := range c.Pairs {
		if p.Verdict != NotCompared && !p.none() {
			among++
		}
	}
	for _, p := range c.Pairs {
		p.judge(among, opts.FailAbove)
		if p.Regression {
			c.Regressions++
		}
	}
	c.warn()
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

func (c *Comparison) addWarning(text string) {
	if !slices.Contains(c.Warnings, text) {
		c.Warnings = append(c.Warnings, text)
	}
}

func (c *Comparison) warn() {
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
		for _, t := range figure.Conditions {
			was, is := p.old.Trait(t), p.new.Trait(t)
			if was != is && was != "" && is != "" && t != figure.Routes {
				c.addWarning(fmt.Sprintf("The sides also differ in %s: %s against %s.", t.Words(), was, is))
			}
		}
	}
}
