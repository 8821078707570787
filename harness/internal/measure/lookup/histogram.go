package lookup

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/report/page"
	"github.com/fwdbench/fwdbench/harness/result"
)

const (
	barWidth = 50
	maxBins  = 12
)

// addDistributions gives each cell a block, in the form of Vincent Bernat's kbench_mod.
func addDistributions(p *page.Page, cells []*figure.Figure) {
	for _, f := range figure.Where(cells, (*figure.Figure).Usable) {
		title, d := figure.Join(workloadOf(f), f.Table, figure.Join(p.Setup(f)...), wayOf(f), "by "+f.Method), distribution(f)
		p.Table(f, title, "").Block += statistics(d, f) + histogram(d, f.Unit)
	}
}

// distribution pools the rounds of a usable cell.
func distribution(f *figure.Figure) result.Distribution {
	var rounds []result.LookupTrial
	for _, t := range f.Trials {
		rounds = append(rounds, t.LookupTrial)
	}
	return result.DistributionOf(rounds...)
}

func statistics(d result.Distribution, f *figure.Figure) string {
	var b strings.Builder
	line := func(unit string, factor float64, digits int) {
		n := func(v float64) string { return fmt.Sprintf("%.*f", digits, v*factor) }
		fmt.Fprintf(&b, "  %-7s min=%s max=%s count=%d batch=%d average=%s 95th=%s 90th=%s 50th=%s mad=%s\n",
			unit+":", n(d.Min), n(d.Max), d.Count, d.Batch, n(d.Mean), n(d.P95), n(d.P90), n(d.P50), n(d.MAD))
	}
	line(f.Unit, 1, 1)
	if f.Unit != analysis.Instructions && d.CyclesPerNano > 0 {
		line("cycles", d.CyclesPerNano, 0)
	}
	total := figure.English.Sprintf("total %.0f %s", d.Total, f.Unit)
	if f.Unit != analysis.Instructions {
		total += figure.English.Sprintf(", %.0f lookups/s", d.Rate)
	}
	if d.Misses > 0 {
		total += figure.English.Sprintf(", %d without a unicast route", d.Misses)
	}
	if f.DepthMean != nil {
		total += fmt.Sprintf("; avgdepth=%.2f maxdepth=%d", *f.DepthMean, *f.DepthMax)
	}
	return b.String() + "  " + total + "\n"
}

// histogram reaches to the 95th percentile. A bar's dark part is its own share of
// the lookups, and the light part ends at the CDF; the dotted mark is at one half.
func histogram(d result.Distribution, unit string) string {
	step := binWidth(d.P95 - d.Min)
	digits := max(0, -int(math.Floor(math.Log10(step))))
	var b strings.Builder
	fmt.Fprintf(&b, "  %12s │%*s%*s\n", unit, barWidth/2+1, "┊", barWidth/2+10, "count")

	n, below := len(d.Samples), 0
	cells := func(samples int) int { return (samples*barWidth + n/2) / n }
	for bin := math.Floor(d.Min / step); below == 0 || below < n && bin*step <= d.P95; bin++ {
		upTo, _ := slices.BinarySearch(d.Samples, (bin+1)*step)
		dark := cells(upTo - below)
		bar := strings.Repeat("▒", dark) + strings.Repeat("░", cells(upTo)-dark)
		fmt.Fprintf(&b, "  %12.*f │%-*s %10.0f\n", digits, bin*step, barWidth, bar, float64(d.Count)*float64(upTo-below)/float64(n))
		below = upTo
	}
	return b.String()
}

// binWidth returns the least round number, from 0.1 up, that needs few enough bins.
func binWidth(span float64) float64 {
	for power := -1; ; power++ {
		for _, digit := range []float64{1, 2, 5} {
			if step := digit * math.Pow10(power); span <= step*(maxBins-1) {
				return step
			}
		}
	}
}
