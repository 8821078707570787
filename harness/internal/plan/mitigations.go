package plan

import (
	"math"
	"slices"

	"github.com/fwdbench/fwdbench/harness/result"
)

// A MitigationCost is how many more cores the default boot needs in the last year.
type MitigationCost struct {
	Cores       float64  `json:"cores"`
	Basis       Basis    `json:"basis"`
	WithinNoise bool     `json:"within_noise"` // the intervals of the two boots overlap, or are not known
	SwitchedOff []string `json:"switched_off"`
}

// costMitigations compares the answer with that for the default boot.
func (a *Answer) costMitigations(all []Answer) {
	byDefault := a.Subject
	byDefault.Mitigations = "default"
	i := slices.IndexFunc(all, func(other Answer) bool { return other.Subject == byDefault })
	if a.Subject == byDefault || a.workloads == nil || i < 0 || all[i].workloads == nil {
		return
	}
	other := all[i]
	cost := MitigationCost{Basis: Estimate, SwitchedOff: a.workloads[0].last().SwitchedOff}
	with, without := other.Years[len(a.Years)-1], a.Years[len(a.Years)-1]
	metric := func(w workload) result.Row { return w.last() }

	switch {
	case cost.SwitchedOff != nil && len(cost.SwitchedOff) == 0:
		addOnce(&a.Notes, "This setting switched nothing off, so it tells nothing about what mitigations cost.")
		return
	case !slices.EqualFunc(a.workloads, other.workloads, sameFrames):
		addOnce(&a.Notes, "The default boot was sized from other tables or frames, so the two give no cost of mitigations.")
		return
	case with.Cores != nil && without.Cores != nil && !with.AtMost && !without.AtMost:
		cost.Cores = *with.ExactCores - *without.ExactCores
		if with.Basis == Sized && without.Basis == Sized {
			cost.Basis = Sized
		}
	case with.BusyCores != nil && without.BusyCores != nil: // two bounds have no difference
		cost.Cores, metric = *with.BusyCores-*without.BusyCores, func(w workload) result.Row { return w.cpu }
	default:
		addOnce(&a.Notes, "The cost of mitigations needs saturated cores, or the CPU time of a frame, on both boots.")
		return
	}
	cost.Cores = math.Round(cost.Cores*1000) / 1000
	cost.WithinNoise = slices.EqualFunc(a.workloads, other.workloads, func(x, y workload) bool { return overlap(metric(x), metric(y)) })
	a.MitigationCost = &cost
}

func sameFrames(x, y workload) bool {
	a, b := x.last(), y.last()
	return a.Table == b.Table && orZero(a.FrameSize) == orZero(b.FrameSize) && a.Destinations == b.Destinations && a.WorkingSet == b.WorkingSet
}

func overlap(a, b result.Row) bool {
	return a.Low == nil || b.Low == nil || a.High == nil || b.High == nil || *a.Low <= *b.High && *b.Low <= *a.High
}
