package result

import (
	"math"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
)

// A LoadTrial is what a trial under a steady load has beside its frames.
type LoadTrial struct {
	Rate float64 `json:"rate"` // frames a second, with the probes; zero if there were only probes
}

var loadedLatencyMeasure = measure{
	metrics:  append(slices.Clone(latencyMeasure.metrics), metric{Metric: analysis.DelayVariation, of: delayVariation}),
	holds:    holdsLoad,
	lossy:    (*outcome).losesFrames,
	describe: describeSteadyLoad,
	// The same share of another path's PDR is another rate, so a path is
	// compared with itself at rest.
	baseline: func(c *Cell) { c.LoadPercent = 0 },
}

var lossCurveMeasure = measure{
	metrics:  []metric{{Metric: analysis.OverloadLoss, of: loss}},
	holds:    holdsLoad,
	describe: describeSteadyLoad,
}

func holdsLoad(t Trial) bool { return t.Frames != nil && t.Load != nil }

func delayVariation(t Trial) (float64, bool) {
	ns, ok := t.Frames.Latency.DelayVariation()
	return float64(ns), ok
}

// describeSteadyLoad gives the median load, since each round has a search of its own.
func describeSteadyLoad(o *outcome, row *Row) {
	describeLoad(o, row)
	row.LoadPercent = new(o.cell.LoadPercent)
	var rates []float64
	for _, t := range o.trials {
		if t.Load != nil {
			rates = append(rates, t.Load.Rate)
		}
	}
	if rates != nil {
		row.Load = new(int(math.Round(analysis.Median.Of(rates))))
	}
}

// describeLoad fills in what all rows under load have.
func describeLoad(o *outcome, row *Row) {
	rate := o.run.Boots[o.cell.Boot].LineRate(o.cell.FrameSize)
	row.Departures = departures(&o.run.Profile, o.cell.Family, rate, o.hardwareStamps())
	if rate > 0 {
		row.LineRate = &rate
	}
}

// LineRate returns the frames a second of that size that the cables carry, or
// zero if the ports have no real speed.
func (b Boot) LineRate(frameSize int) float64 {
	if b.Emulated {
		return 0
	}
	return LineRate(frameSize, slices.Concat(b.TesterPorts, b.Ports)...)
}
