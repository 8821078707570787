package summary

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

var (
	// rowTraits are shared by the figures of a row, which may come from several runs.
	rowTraits = append(figure.Without(figure.OriginTraits, figure.RunNumber), figure.Path, figure.Algorithm, figure.Method, figure.Family)
	// rowNames are the traits that each row shows.
	rowNames = []figure.Trait{figure.Device, figure.Path, figure.Algorithm}
	// workloadTraits should be shared by the figures of a column.
	workloadTraits = slices.Clip(figure.Without(figure.CellTraits, figure.Measure, figure.Path, figure.Algorithm, figure.Method))
)

// pickRows gives each path of each boot a row, with one figure in each column.
// Runs of one device share a row if they measured different things.
func pickRows(figures []*figure.Figure, columns ...*Column) (rows []*Row) {
	alike := map[string][]*Row{}
	for _, c := range columns {
		for _, f := range headlines(figure.Where(figures, func(f *figure.Figure) bool { return f.Measure == c.measure && f.Metric == c.metric })) {
			key := f.Key(rowTraits) + f.Nature().String()
			free := slices.DeleteFunc(slices.Clone(alike[key]), func(r *Row) bool { return r.figures[c] != nil })
			if len(free) == 0 {
				free = []*Row{{lead: f, figures: map[*Column]*figure.Figure{}}}
				rows, alike[key] = append(rows, free[0]), append(alike[key], free[0])
			}
			sameRun := slices.IndexFunc(free, func(r *Row) bool { return r.lead.Run == f.Run })
			free[max(sameRun, 0)].figures[c] = f
		}
	}
	return rows
}

// headlines picks one workload for each path, and never by its result: the one that
// most boots share, then the hardest table and traffic on the plainest router.
func headlines(figures []*figure.Figure) (picked []*figure.Figure) {
	workload := func(f *figure.Figure) string { return f.Key(workloadTraits) + f.Nature().String() }
	boots := map[string]int{}
	for _, group := range figure.Group(figures, workload) {
		boots[workload(group[0])] = len(figure.Group(group, func(f *figure.Figure) *result.Boot { return f.Boot }))
	}
	number := func(f *figure.Figure, t figure.Trait) int {
		n, _ := strconv.Atoi(f.Trait(t))
		return n
	}
	type place struct {
		boot *result.Boot
		row  string
	}
	for _, choices := range figure.Group(figures, func(f *figure.Figure) place { return place{f.Boot, f.Key(rowTraits)} }) {
		picked = append(picked, slices.MaxFunc(choices, func(a, b *figure.Figure) int {
			return cmp.Or(
				cmp.Compare(boots[workload(a)], boots[workload(b)]),
				cmp.Compare(a.TableSize(), b.TableSize()),
				cmp.Compare(number(b, figure.FrameSize), number(a, figure.FrameSize)),
				cmp.Compare(variants(b), variants(a)),
				cmp.Compare(a.WorkingSet, b.WorkingSet),
				cmp.Compare(number(a, figure.Cores), number(b, figure.Cores)),
				cmp.Compare(workload(b), workload(a)),
			)
		}))
	}
	return picked
}

// variants counts what sets a router apart from a plain one.
func variants(f *figure.Figure) (n int) {
	for _, t := range workloadTraits {
		if f.Trait(t) == "true" {
			n++
		}
	}
	return n
}
