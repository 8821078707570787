package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

// saturation is the share of their time from which cores count as the bottleneck.
const saturation = 0.9

// A contradiction is a gap that searches of another workload must not fill.
type contradiction struct{ gap }

func (c contradiction) Unwrap() error { return c.gap }

// ran reports whether the search says anything about the router, good or bad.
func (s search) ran() bool {
	return s.Status != result.Unsupported && s.Status != result.Failed && s.Status != result.NotMeasured
}

func (s search) usable() bool {
	return (s.Status == result.OK || s.Status == result.GeneratorLimited) && orZero(s.Value) > 0
}

// limited reports whether the generator gave out before router and line did.
func (s search) limited() bool {
	return (s.AtLeast || s.Status == result.GeneratorLimited) && !s.fillsLine()
}

func (s search) fillsLine() bool { return s.LineRate != nil && *s.Value >= *s.LineRate*0.99 }

func (s search) whyUnusable() contradiction {
	if s.Status == result.OK {
		return contradiction{gap(s.Cell + " lost too many frames at every rate")}
	}
	return contradiction{gap(fmt.Sprintf("%s is %s: %s", s.Cell, s.Status, s.Reason))}
}

// pool makes one point of the searches on one number of cores. Those under like
// conditions must agree. Of unlike ones the worse counts, whichever is newer.
func (r *router) pool(searches []search) (point, error) {
	good, bad := where(searches, search.usable), where(searches, func(s search) bool { return !s.usable() })
	switch {
	case len(good) == 0:
		return point{spoilt: bad[0].whyUnusable()}, nil
	case len(bad) > 0:
		return point{}, r.disagreement([]search{good[0], bad[0]})
	}
	good, err := r.withoutLimited(good)
	if err != nil {
		return point{}, err
	}

	var points []point
	for _, alike := range groupAlike(good) {
		if !agree(alike) {
			return point{}, r.disagreement(alike)
		}
		if p, ok := r.estimate(alike); ok {
			points = append(points, p)
		}
	}
	if len(points) == 0 {
		return point{spoilt: gap(fmt.Sprintf("%s has %s, too few for a lower bound", good[0].Cell, figure.Count(good[0].Rounds, "round")))}, nil
	}
	worst := points[0]
	for _, p := range points[1:] {
		if worst = worst.worse(p); p.searches[0].conditions() != good[0].conditions() {
			worst.notes = append(worst.notes, "Searches with unlike settings, tables or testers were not pooled: the lowest counts.")
		}
	}
	return worst, nil
}

// withoutLimited drops the searches that only show a generator's limit, where
// others show more. They still contradict a router that gave out below it.
func (r *router) withoutLimited(searches []search) ([]search, error) {
	limited, own := where(searches, search.limited), where(searches, func(s search) bool { return !s.limited() })
	if len(limited) == 0 {
		return own, nil
	}
	fastest := slices.MaxFunc(limited, func(a, b search) int { return cmp.Compare(*a.Value, *b.Value) })
	if len(own) == 0 {
		return where(limited, func(s search) bool { return agree([]search{s, fastest}) }), nil
	}
	for _, s := range own {
		if pair := []search{s, fastest}; *s.Value < *fastest.Value && s.conditions() == fastest.conditions() && !agree(pair) {
			return nil, r.disagreement(pair)
		}
	}
	return own, nil
}

// estimate pools searches that agree. One with too few rounds for an interval of
// its own could not have been shown to differ, and stays out.
func (r *router) estimate(alike []search) (point, bool) {
	alike = where(alike, func(s search) bool { return s.Low != nil })
	if len(alike) == 0 {
		return point{}, false
	}
	e := analysis.Pool(samples(alike, search.rate)...).Estimate()
	p := point{low: e.Interval.Low, value: e.Value, high: e.Interval.High, tight: true, searches: alike}
	if cpu := analysis.Pool(samples(alike, search.cpuTime)...); len(cpu.Rounds) > 0 {
		p.cpu = new(cpu.Value())
	}
	var dirs []string
	for _, s := range alike {
		p.limited = p.limited || s.limited()
		p.tight = p.tight && !s.limited() && !s.fillsLine() && orZero(s.CPUBusy) >= saturation
		dirs = append(dirs, r.dirs[s.Run])
	}
	if len(dirs) > 1 {
		p.notes = []string{fmt.Sprintf("%s agree, and were pooled.", figure.List(dirs))}
	}
	return p, true
}

func (s search) rate() analysis.Sample    { return s.Sample }
func (s search) cpuTime() analysis.Sample { return s.cpu }

func samples(searches []search, of func(search) analysis.Sample) (all []analysis.Sample) {
	for _, s := range searches {
		all = append(all, of(s))
	}
	return all
}

func agree(searches []search) bool { return analysis.Agree(samples(searches, search.rate)...) }

// conditions is the same for searches that were made alike, on whatever cores.
func (s search) conditions() string {
	return s.Key(append(figure.Without(figure.Conditions, figure.ForwardingCores), figure.Firmware))
}

// groupAlike keeps apart the cells of a hardware path that differ only in cores:
// they are of one run, and must not pass for several.
func groupAlike(searches []search) (groups [][]search) {
	key := func(s search) string { return fmt.Sprint(s.conditions(), orZero(s.Cores)) }
	for len(searches) > 0 {
		first := key(searches[0])
		groups = append(groups, where(searches, func(s search) bool { return key(s) == first }))
		searches = where(searches, func(s search) bool { return key(s) != first })
	}
	return groups
}

func (r *router) disagreement(searches []search) error {
	var found []string
	for _, s := range searches {
		outcome := string(s.Status)
		if s.Usable() {
			outcome = si(*s.Value) + "pps"
		}
		found = append(found, outcome+" in "+r.dirs[s.Run])
	}
	return contradiction{gap(fmt.Sprintf("the runs disagree on %s, which is %s; measure again, and leave out the run that is not confirmed",
		searches[0].Cell, figure.List(found)))}
}
