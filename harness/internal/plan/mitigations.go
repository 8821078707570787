package plan

import (
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
)

// A MitigationCost is how many more cores the default boot needs in the last year.
type MitigationCost struct {
	Cores       float64  `json:"cores"`
	Basis       Basis    `json:"basis"`
	WithinNoise bool     `json:"within_noise"` // the two boots are not shown to differ
	SwitchedOff []string `json:"switched_off"`
}

// costMitigations compares the answer with that for the default boot.
func (a *Answer) costMitigations(all []Answer) {
	byDefault := a.Subject
	byDefault.Mitigations = "default"
	i := slices.IndexFunc(all, func(other Answer) bool { return other.Subject == byDefault })
	if a.Subject == byDefault || i < 0 {
		return
	}
	with, without := all[i].Years[len(a.Years)-1], a.Years[len(a.Years)-1]
	if with.Cores == nil || without.Cores == nil {
		return
	}
	// Lower bounds would count a noisier boot as a slower one.
	coresWith, p, _ := with.curve.coresFor(with.need, median)
	coresWithout, q, _ := without.curve.coresFor(without.need, median)
	cost := MitigationCost{Basis: Estimate, SwitchedOff: q.searches[0].SwitchedOff}

	switch {
	case cost.SwitchedOff != nil && len(cost.SwitchedOff) == 0:
		addOnce(&a.Notes, "This setting switched nothing off, so it tells nothing about what mitigations cost.")
		return
	case !sameWorkload(p.searches[0], q.searches[0]):
		addOnce(&a.Notes, "The default boot was sized from other tables, frames or searches, so the two give no cost of mitigations.")
		return
	case p.tight && q.tight:
		cost.Cores = coresWith - coresWithout
		if with.Basis == Sized && without.Basis == Sized {
			cost.Basis = Sized
		}
		cost.WithinNoise = !differ(with.curve, q, search.rate)
	case with.BusyCores != nil && without.BusyCores != nil: // two bounds have no difference
		cost.Cores, cost.WithinNoise = *with.BusyCores-*without.BusyCores, !differ(with.curve, q, search.cpuTime)
	default:
		addOnce(&a.Notes, "The cost of mitigations needs saturated cores, or the CPU time of a frame, on both boots.")
		return
	}
	cost.Cores = thousandths(cost.Cores)
	a.MitigationCost = &cost
}

// differ reports whether, on the point's cores, the curve is shown to differ from it in any family.
func differ(c curve, q point, of func(search) analysis.Sample) bool {
	i := slices.IndexFunc(c, func(p point) bool { return p.cores == q.cores })
	if i < 0 {
		return false
	}
	for _, s := range q.searches {
		like := func(other search) bool {
			return other.Family == s.Family && sameWorkload(s, other) && len(of(other).Rounds) > 0
		}
		was, is := samples(where(c[i].searches, like), of), samples(where(q.searches, like), of)
		if was != nil && is != nil && analysis.Compare(analysis.Pool(was...), analysis.Pool(is...), len(q.searches)).Verdict != analysis.NoDifference {
			return true
		}
	}
	return false
}

func sameWorkload(a, b search) bool {
	return a.conditions() == b.conditions() && orZero(a.FrameSize) == orZero(b.FrameSize) && a.Destinations == b.Destinations && compareSetups(a, b) == 0
}
