package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

// answer ranks measured figures alone, and those of the first family: the table has the rest.
func (s *Summary) answer(figures, cells []*figure.Figure, findings []string) []string {
	var sentences []string
	if len(s.Bands) > 0 && s.Bands[0].Clock == figure.Measured {
		for _, c := range s.Columns {
			sentences = append(sentences, s.verdict(s.Bands[0], c))
		}
		sentences = append(sentences, s.proof(), s.tableCost(s.Bands[0]))
	}
	sentences = slices.Concat(sentences, []string{losses(figures), s.overflow()}, findings, []string{emulation(cells), gaps(cells)})
	return figure.Where(sentences, func(s string) bool { return s != "" })
}

// names lists the paths of the rows that keep accepts, each once.
func (s *Summary) names(keep func(*Row) bool) (names []string) {
	for _, band := range s.Bands {
		for _, row := range band.Rows {
			if name := row.Path + " on " + row.lead.Device; keep(row) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (s *Summary) proof() string {
	if proven := s.names(func(r *Row) bool { return r.ForwardedBy == result.ByHardware && r.lead.Usable() }); proven != nil {
		return fmt.Sprintf("The counters prove that hardware forwarded for %s.", figure.List(proven))
	}
	return ""
}

// losses names the paths that lost too many frames, whichever workload the table shows.
func losses(figures []*figure.Figure) string {
	lossy := figure.Where(figures, func(f *figure.Figure) bool { return f.Status == result.Lossy })
	name := namer(lossy)
	var said []string
	for _, path := range figure.Group(lossy, name) {
		said = append(said, fmt.Sprintf("With %s, %s.", name(path[0]), path[0].Reason))
	}
	return strings.Join(figure.First(said, 3, "Other paths lose frames too."), " ")
}

func (s *Summary) overflow() string {
	full := s.names(func(r *Row) bool {
		f := r.capacity()
		return f != nil && f.Rankable() && !f.Emulated && int(*f.Value) < f.TableSize()
	})
	if full == nil {
		return ""
	}
	return fmt.Sprintf("The table does not fit in %s.", figure.List(full))
}

// tableCost says what the band's table adds to a frame on the baseline path, where the rounds show it.
func (s *Summary) tableCost(b *Band) string {
	for _, c := range s.Columns {
		baselines := figure.Where(b.column(c), func(f *figure.Figure) bool { return f.PathFacts().Baseline })
		if costs := figure.Others(baselines, figure.TableCost); len(baselines) == 1 && costs != nil && costs[0].Verdict == string(analysis.Worse) {
			return fmt.Sprintf("A table of %s adds %s to each frame on the %s path, compared with the smallest table that was measured.",
				figure.Count(costs[0].TableSize(), "route"), costs[0].Text(), costs[0].Path)
		}
	}
	return ""
}

func emulation(figures []*figure.Figure) string {
	switch emulated := figure.Where(figures, func(f *figure.Figure) bool { return f.Emulated }); len(emulated) {
	case 0:
		return ""
	case len(figures):
		return "Every figure here comes from an emulated guest. They show that the method works, and say nothing about any hardware."
	}
	return "Figures from emulated guests have a shaded background, and are never ranked against measured ones."
}

// gaps counts the cells that gave no full figure.
func gaps(cells []*figure.Figure) string {
	var counts []string
	for _, alike := range figure.Group(cells, func(f *figure.Figure) result.Status { return f.Status }) {
		if status := alike[0].Status; status != result.OK {
			counts = append(counts, figure.English.Sprintf("%d %s", len(alike), status))
		}
	}
	if counts == nil {
		return ""
	}
	return fmt.Sprintf("Of %s in all, the report marks %s, each with its reason.", figure.Count(len(cells), "measurement"), figure.List(counts))
}

// namer names figures by as little as tells them apart.
func namer(figures []*figure.Figure) func(*figure.Figure) string {
	details := figure.Distinguishing(figures, rowNames, figure.Without(figure.OriginDimensions, figure.Device))
	return func(f *figure.Figure) string {
		name := cmp.Or(f.Algorithm, f.Measure) + " on " + f.Device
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
	alike := slices.Concat(rowDimensions, workloadDimensions, figure.Conditions)
	for _, repeats := range figure.GroupBy(figures, alike...) {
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
func (s *Summary) verdict(b *Band, c Column) string {
	usable := figure.Where(b.column(c), (*figure.Figure).Usable)
	if usable == nil || c.Noun == "" {
		return ""
	}
	usable, disagree := poolRepeats(usable)
	name := namer(usable)
	if disagree != nil {
		return fmt.Sprintf("The runs disagree on the IPv%d %s of %s, so it is not ranked; 'fwdbench compare' shows by how much.", disagree.Family, c.Noun, name(disagree))
	}
	ranking := s.rank(figure.Where(usable, (*figure.Figure).Rankable), c, scaleOf(usable), name)
	limited := figure.Where(usable, func(f *figure.Figure) bool { return !f.Rankable() })
	if limited == nil {
		return figure.Capitalize(ranking)
	}
	if ranking != "" {
		ranking = "Among the figures that the generator did not limit, " + ranking
	}
	var bounds []string
	for _, f := range figure.Where(limited, func(f *figure.Figure) bool { return f.AtLeast }) {
		bounds = append(bounds, f.Text()+" by "+name(f))
	}
	if bounds == nil {
		return ranking
	}
	return strings.TrimSpace(fmt.Sprintf("The generator reached its own limit first, so this IPv%d %s is not ranked: %s. %s",
		limited[0].Family, c.Noun, figure.List(figure.First(bounds, 3, "others in the table")), ranking))
}

// rank names a winner only where the figures are like for like, and the rounds bear it out.
func (s *Summary) rank(figures []*figure.Figure, c Column, scale figure.Scale, name func(*figure.Figure) string) string {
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
	text := func(f *figure.Figure) string { return scale.WithUnit(*f.Value) }
	what := fmt.Sprintf("IPv%d %s", best.Family, c.Noun)
	if len(figures) == 1 {
		return fmt.Sprintf("the %s of %s is %s.", what, name(best), text(best))
	}
	lowest, highest, extreme := best, worst, "lowest"
	if best.Sample.Metric.Better == analysis.Higher {
		lowest, highest, extreme = worst, best, "highest"
	}
	unranked := fmt.Sprintf("the %s ranges from %s to %s, and is not ranked: ", what, text(lowest), text(highest))
	if differ, _ := figure.Mismatches(figures, workloadDimensions); differ != nil {
		return unranked + "the figures also differ in " + figure.List(figure.Distinct(differ, figure.Dimension.Words)) + "."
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
				extreme, what, text(best), name(best), text(f), name(f))
		}
	}
	next, caveat := figures[1], ""
	if note := cmp.Or(best.Caveat, next.Caveat); note != "" {
		caveat = fmt.Sprintf(" (but see note %d)", slices.Index(s.Notes, note)+1)
	}
	return fmt.Sprintf("the %s %s is %s, by %s. Next is %s, at %s%s.", extreme, what, text(best), name(best), name(next), text(next), caveat)
}
