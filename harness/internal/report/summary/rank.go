package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/figure"
)

// namer names figures by as little as tells them apart.
func namer(figures []*figure.Figure) func(*figure.Figure) string {
	details := figure.Telling(figures, rowNames, figure.Without(figure.OriginTraits, figure.Device))
	return func(f *figure.Figure) string {
		name := f.Algorithm + " on " + f.Device
		if f.Path != "" {
			name = "the " + f.Path + " path on " + f.Device
		}
		if detail := f.Label(details...); detail != "" {
			name += " (" + detail + ")"
		}
		return name
	}
}

// poolRepeats makes one figure of those that differ in their run alone. It also returns one whose runs disagree.
func poolRepeats(figures []*figure.Figure) (pooled []*figure.Figure, disagree *figure.Figure) {
	alike := slices.Concat(rowTraits, workloadTraits, figure.Conditions)
	for _, repeats := range figure.Group(figures, func(f *figure.Figure) string { return f.Key(alike) }) {
		f, err := figure.Pool(repeats)
		if err != nil { // the ranking says how they are unlike
			pooled = append(pooled, repeats...)
			continue
		}
		var samples []analysis.Sample
		for _, r := range figure.Where(repeats, (*figure.Figure).Rankable) {
			samples = append(samples, r.Sample)
		}
		if pooled = append(pooled, f); !analysis.Agree(samples...) {
			disagree = f
		}
	}
	return pooled, disagree
}

// verdict says what a column shows. What the generator limited is named, and left out of the ranking.
func (s *Summary) verdict(b *Band, c *Column) string {
	usable := figure.Where(b.column(c), (*figure.Figure).Usable)
	if usable == nil || c == loss {
		return ""
	}
	usable, disagree := poolRepeats(usable)
	name := namer(usable)
	if disagree != nil {
		return fmt.Sprintf("The runs disagree on the IPv%d %s of %s, so it is not ranked; 'fwdbench compare' shows by how much.", disagree.Family, c.noun, name(disagree))
	}
	ranking := s.rank(figure.Where(usable, (*figure.Figure).Rankable), c, scaleOf(usable), name)
	limited := figure.Where(usable, func(f *figure.Figure) bool { return !f.Rankable() })
	if limited == nil {
		return strings.ToUpper(ranking[:1]) + ranking[1:]
	}
	if ranking != "" {
		ranking = "Where the generator set no limit, " + ranking
	}
	var bounds []string
	for _, f := range figure.Where(limited, func(f *figure.Figure) bool { return f.AtLeast }) {
		bounds = append(bounds, f.Text()+" by "+name(f))
	}
	if listed := 3; len(bounds) > listed {
		bounds = append(bounds[:listed], "others in the table")
	}
	if bounds == nil {
		return ranking
	}
	return strings.TrimSpace(fmt.Sprintf("The generator reached its own limit first, so this IPv%d %s is not ranked: %s. %s",
		limited[0].Family, c.noun, figure.List(bounds), ranking))
}

// rank names a winner only where the figures are like for like, and the rounds bear it out.
func (s *Summary) rank(figures []*figure.Figure, c *Column, scale figure.Scale, name func(*figure.Figure) string) string {
	if figures == nil {
		return ""
	}
	slices.SortStableFunc(figures, func(a, b *figure.Figure) int {
		if a.Sample.Metric.Better == analysis.Higher {
			a, b = b, a
		}
		return cmp.Compare(*a.Value, *b.Value)
	})
	best, worst := figures[0], figures[len(figures)-1]
	text := func(f *figure.Figure) string { return scale.Number(*f.Value) + scale.Suffix() }
	what := fmt.Sprintf("IPv%d %s", best.Family, c.noun)
	if len(figures) == 1 {
		return fmt.Sprintf("the %s of %s is %s.", what, name(best), text(best))
	}
	lowest, highest := best, worst
	if best.Sample.Metric.Better == analysis.Higher {
		lowest, highest = worst, best
	}
	unranked := fmt.Sprintf("the %s runs from %s to %s, and is not ranked: ", what, text(lowest), text(highest))
	if differ := figure.Mismatches(figures, workloadTraits); differ != nil {
		var traits []string
		for _, m := range differ {
			traits = append(traits, m.Trait.Words())
		}
		return unranked + "the figures also differ in " + figure.List(traits) + "."
	}
	for _, f := range figures[1:] {
		if why := figure.Unlike(best, f); why != "" {
			return unranked + why + "."
		}
	}
	if slices.ContainsFunc(figures, func(f *figure.Figure) bool { return f.Low == nil }) {
		return unranked + fmt.Sprintf("there are too few rounds; run %d or more.", analysis.MinRounds)
	}
	for _, f := range figures[1:] {
		if d := analysis.Compare(f.Sample, best.Sample, s.among); d.Verdict != analysis.Better {
			return fmt.Sprintf("no difference is shown between the %s figures of %s: %s by %s, and %s by %s.",
				c.best, what, text(best), name(best), text(f), name(f))
		}
	}
	next, caveat := figures[1], ""
	if note := cmp.Or(best.Caveat, next.Caveat); note != "" {
		caveat = fmt.Sprintf(" (but see note %d)", slices.Index(s.Notes, note)+1)
	}
	return fmt.Sprintf("the %s %s is %s, by %s. Next is %s, at %s%s.", c.best, what, text(best), name(best), name(next), text(next), caveat)
}
