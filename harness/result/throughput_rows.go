package result

import (
	"cmp"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
)

var throughputMeasure = measure{
	metrics: []metric{
		rateMetric(analysis.PDR, pdr, lowerBound),
		rateMetric(analysis.NDR, ndr, lowerBound),
		upperMetric(analysis.PDRUpper, pdr),
		upperMetric(analysis.NDRUpper, ndr),
		rateMetric(analysis.PDRBitRate, pdr, bitRate),
		rateMetric(analysis.NDRBitRate, ndr, bitRate),
		rateMetric(analysis.PDRLineShare, pdr, (*SearchTrial).LineShare),
		rateMetric(analysis.NDRLineShare, ndr, (*SearchTrial).LineShare),
		{Metric: analysis.CPUPerPacket, of: cpuPerPacket, amend: amendCPU},
	},
	holds:    func(t Trial) bool { return t.Search != nil },
	lossy:    (*outcome).losesBelowNDR,
	describe: describeSearch,
}

func ndr(s *SearchTrial) Bounds { return s.NDR }
func pdr(s *SearchTrial) Bounds { return s.PDR }

func lowerBound(_ *SearchTrial, b Bounds) (float64, bool) { return b.Lower, true }
func bitRate(s *SearchTrial, b Bounds) (float64, bool)    { return s.BitRate(b), true }

// fullLine is the percentage of the line rate from which the cable is what limits a router.
const fullLine = 99

// fillsLine reports whether every search ended at the line rate.
func (o *outcome) fillsLine(which func(*SearchTrial) Bounds) bool {
	return !slices.ContainsFunc(o.searches(), func(t Trial) bool {
		share, known := t.Search.LineShare(which(t.Search))
		return !known || share < fullLine
	})
}

// rateMetric shows the lower bound of NDR or PDR in some unit.
func rateMetric(m analysis.Metric, which func(*SearchTrial) Bounds, inUnit func(*SearchTrial, Bounds) (float64, bool)) metric {
	of := func(t Trial) (float64, bool) { return inUnit(t.Search, which(t.Search)) }
	return metric{Metric: m, of: of, bounds: which, amend: func(o *outcome, row *Row) {
		o.fillIn(row, of, "the ports have no real line rate")
		for _, s := range o.searches() {
			row.AtLeast = row.AtLeast || which(s.Search).AtLeast && row.Value != nil
		}
	}}
}

func upperMetric(m analysis.Metric, which func(*SearchTrial) Bounds) metric {
	of := func(t Trial) (float64, bool) { return which(t.Search).Upper, which(t.Search).Upper > 0 }
	return metric{Metric: m, of: of, bounds: which, amend: func(o *outcome, row *Row) {
		o.fillIn(row, of, "the router kept up with the line rate")
	}}
}

func cpuPerPacket(t Trial) (float64, bool) {
	cpu := t.Search.CPU
	if cpu == nil || cpu.Frames == 0 {
		return 0, false
	}
	return float64(cpu.Busy) / float64(cpu.Frames), true
}

func cpuBusy(t Trial) (float64, bool) {
	cpu := t.Search.CPU
	if cpu == nil {
		return 0, false
	}
	return min(1, float64(cpu.Busy)/float64(cpu.Duration)/float64(cpu.Cores)), true
}

func amendCPU(o *outcome, row *Row) {
	why := ""
	for _, t := range o.searches() {
		why = cmp.Or(why, t.Search.NoCPU)
	}
	o.fillIn(row, cpuPerPacket, why)
	switch {
	case row.Value == nil:
		row.Reason = cmp.Or(why, row.Reason)
	case row.CPUMethod == "thread":
		row.Caveat = "On veth the router's CPU time includes handing each frame to the tester's socket, which stands in for a driver's work."
	case row.CPUMethod == "ticks":
		row.Caveat = "The router's kernel keeps its tick while idle, so its CPU time is only sampled."
	}
}

func describeSearch(o *outcome, row *Row) {
	describeLoad(o, row)
	if busy := o.overSearches(cpuBusy); busy != nil {
		row.CPUBusy = finite(analysis.Sample{Rounds: busy}.Value())
	}
	for _, t := range o.searches() {
		if t.Search.CPU != nil {
			row.CPUMethod = t.Search.CPU.Method
		}
	}
}

// searches returns the trials, unless one of them has no bounds that hold.
func (o *outcome) searches() []Trial {
	for _, t := range o.trials {
		if t.Search == nil || t.Status != OK && t.Status != GeneratorLimited {
			return nil
		}
	}
	return o.trials
}

// overSearches returns nil unless every round has the figure.
func (o *outcome) overSearches(of func(Trial) (float64, bool)) []analysis.Round {
	return o.rounds(o.searches(), of)
}

// fillIn gives a generator-limited row its figure, though no difference from
// another, and a row without a figure its reason.
func (o *outcome) fillIn(row *Row, of func(Trial) (float64, bool), whyNone string) {
	switch {
	case row.Status == GeneratorLimited:
		row.sample.Rounds = o.overSearches(of)
		row.estimate()
	case row.Status == OK && row.Value == nil:
		row.Reason = whyNone
	}
}
