package compare

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

// dimensions are the traits that a side can be picked by, and cells paired by.
var dimensions = slices.Concat(figure.BootTraits, figure.CellTraits)

// A Side is some runs of one thing, or a part of them. Sides that share runs are judged round by round.
type Side struct {
	Names []string // of the runs' directories
	Runs  []*result.Run
	Pick  []string // each as KEY=VALUE
}

func (s Side) String() string { return figure.Join(slices.Concat(s.Names, s.Pick)...) }

func (s Side) picked() (traits []figure.Trait) {
	for _, pick := range s.Pick {
		key, _, _ := strings.Cut(pick, "=")
		traits = append(traits, figure.Trait(key))
	}
	return traits
}

func (s Side) figures() ([]*figure.Figure, error) {
	figures := figure.Of(s.Runs...)
	for _, pick := range s.Pick {
		key, value, ok := strings.Cut(pick, "=")
		trait := figure.Trait(key)
		if !ok || !slices.Contains(dimensions, trait) {
			return nil, fmt.Errorf("%q picks nothing; give KEY=VALUE, where the keys are %s", pick, figure.List(dimensions))
		}
		// The setting mitigations=off need not be picked as mitigations=mitigations=off.
		kept := figure.Where(figures, func(f *figure.Figure) bool { return f.Trait(trait) == value || f.Trait(trait) == pick })
		if kept == nil && trait == figure.Kernel {
			kept = figure.Where(figures, func(f *figure.Figure) bool { return f.Kernel == value || samePath(f.Trait(trait), value) })
		}
		if kept == nil {
			return nil, fmt.Errorf("%s has no cell with %s; it has %q", figure.List(s.Names), pick, figure.Values(figures, trait))
		}
		figures = kept
	}
	return figures, nil
}

// checkApart refuses a run that stands on both sides beside others, where it would pull them together.
func checkApart(before, after Side) error {
	shared := slices.ContainsFunc(before.Runs, func(r *result.Run) bool { return slices.Contains(after.Runs, r) })
	if shared && len(before.Runs)+len(after.Runs) > 2 && slices.Equal(before.Pick, after.Pick) {
		return errors.New("a run is named on both sides; give each to one side alone")
	}
	return nil
}

// pool makes one figure of the runs of each cell.
func pool(figures []*figure.Figure) (pooled []*figure.Figure, err error) {
	for _, runs := range figure.Group(figures, func(f *figure.Figure) string { return f.Key(dimensions) + f.Metric }) {
		f, err := figure.Pool(runs)
		if err != nil {
			return nil, err
		}
		pooled = append(pooled, f)
	}
	return pooled, nil
}

func samePath(a, b string) bool {
	a, errA := filepath.Abs(a)
	b, errB := filepath.Abs(b)
	return errA == nil && errB == nil && a == b
}

// pair matches cells by every dimension but those that set the sides apart: one
// that was picked, or one of the boot that has a single value on each side.
func (c *Comparison) pair(olds, news []*figure.Figure, picked []figure.Trait) {
	c.PairedBy, c.Differs, c.Pairs, c.OnlyOld, c.OnlyNew = []string{}, []string{}, []*Pair{}, []string{}, []string{}
	within := slices.Concat(figure.Varying(olds, dimensions), figure.Varying(news, dimensions))
	var by []figure.Trait
	for _, t := range dimensions {
		was, is := figure.Values(olds, t), figure.Values(news, t)
		switch {
		case t == figure.Method && len(was) <= 1 && len(is) <= 1:
			// Paired regardless, so that the verdict can say why they are not compared.
		case slices.Contains(within, t) || slices.Contains(figure.CellTraits, t) && !slices.Contains(picked, t):
			by = append(by, t)
			if slices.ContainsFunc(slices.Concat(was, is), func(v string) bool { return v != "false" }) {
				c.PairedBy = append(c.PairedBy, string(t))
			}
		case len(was) == 1 && len(is) == 1 && was[0] != is[0]:
			c.Differs = append(c.Differs, fmt.Sprintf("%s: %s -> %s", t, was[0], is[0]))
		}
	}

	partners := map[string]*figure.Figure{}
	for _, f := range news {
		partners[f.Key(by)+f.Metric] = f
	}
	paired := map[*figure.Figure]bool{}
	for _, f := range olds {
		if partner := partners[f.Key(by)+f.Metric]; partner != nil {
			paired[f], paired[partner] = true, true
			c.Pairs = append(c.Pairs, newPair(f, partner, picked))
		}
	}
	alone := func(cells []string, figures []*figure.Figure) []string {
		for _, f := range figures {
			if paired[f] {
				continue
			}
			if slices.ContainsFunc(figures, func(other *figure.Figure) bool { return paired[other] && other.Cell == f.Cell }) {
				cells = append(cells, f.Metric+" of "+f.Cell)
			} else {
				cells = append(cells, f.Cell)
			}
		}
		return slices.Compact(cells)
	}
	c.OnlyOld, c.OnlyNew = alone(c.OnlyOld, olds), alone(c.OnlyNew, news)

	unpaired := func(f *figure.Figure) bool { return !paired[f] }
	c.explainNamesakes(figure.Where(olds, unpaired), figure.Where(news, unpaired), by)
}

// explainNamesakes says why cells of one name are no pair: a name holds only what varies in its run.
func (c *Comparison) explainNamesakes(olds, news []*figure.Figure, by []figure.Trait) {
	named := map[string]*figure.Figure{}
	for _, f := range news {
		named[f.Cell] = f
	}
	for _, was := range olds {
		is := named[was.Cell]
		if is == nil {
			continue
		}
		for _, t := range figure.Varying([]*figure.Figure{was, is}, by) {
			c.addWarning(fmt.Sprintf("Cells of the same name are not paired, as they differ in %s: %s against %s.",
				t, cmp.Or(was.Trait(t), "none"), cmp.Or(is.Trait(t), "none")))
		}
	}
}
