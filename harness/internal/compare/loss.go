package compare

import (
	"slices"
	"strings"

	"github.com/aclements/go-moremath/stats"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
)

// isLoss reports whether the figure is a share of frames that went astray, or a
// difference of two. Those are means, since a median would hide a bad round.
func isLoss(f *figure.Figure) bool {
	return f.Unit == "%" && (strings.HasSuffix(f.Metric, "loss") || strings.HasSuffix(f.Metric, "_cost") || strings.HasPrefix(f.Metric, "overflow_"))
}

func (p *Pair) testLoss() (shown bool) {
	was, is := p.old.Sample(), p.new.Sample()
	switch {
	case was[0] == 0 && was[len(was)-1] == 0 && is[0] >= 0 && is[len(is)-1] > 0:
		p.Test, shown = NewLoss, true
	case figure.TookTurns(p.old, p.new):
		shown = p.testPairedMean()
	default: // ranks say nothing for a mean that one round has pulled the other way
		shown = p.testApart() && (figure.Median(is).Value-figure.Median(was).Value)**p.Delta > 0
	}
	if !shown && p.Reason == "" && *p.Delta != 0 {
		p.Reason = "the mean loss differs, but the rounds vary too much to show it; run more rounds"
	}
	return shown
}

func (p *Pair) testPairedMean() bool {
	p.Test = PairedMean
	var differences []float64
	for round, is := range p.new.ByRound {
		if was, ok := p.old.ByRound[round]; ok {
			differences = append(differences, is-was)
		}
	}
	if len(differences) < figure.MinRounds {
		p.lacksPairedRounds()
		return false
	}
	slices.Sort(differences) // so that the sum does not depend on the map's order
	mean, low, high := stats.MeanCI(differences, 0.95)
	p.Delta, p.DeltaLow, p.DeltaHigh = &mean, &low, &high
	return low > 0 || high < 0
}
