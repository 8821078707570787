package search

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// lowestRate is where a search gives up on a router that keeps losing frames.
const lowestRate = 100

// NewGoal returns the goal of finding NDR and PDR. The two limits are zero where there is none.
func NewGoal(partialLoss, width float64, duration time.Duration, maxRate, lineRate float64) Goal {
	highest := min(cmp.Or(maxRate, math.Inf(1)), cmp.Or(lineRate, math.Inf(1)))
	return Goal{
		LossRatios: []float64{0, partialLoss}, Width: width, Duration: duration,
		MinRate: min(lowestRate, highest/2), MaxRate: highest,
	}
}

// Witness returns the index of the trial that speaks for a search: the one that
// confirmed the last lower bound, or else the last.
func (r Result) Witness() int {
	if len(r.Bounds) > 0 {
		if i := r.Bounds[len(r.Bounds)-1].LowerTrial; i >= 0 {
			return i
		}
	}
	return len(r.Trials) - 1
}

// Record returns a search for NDR and PDR as a run stores it, with the frames of
// its witness. The line rate is zero if there is none.
func (r Result) Record(lineRate float64) result.Trial {
	frames := r.Trials[r.Witness()].Frames
	s := &result.SearchTrial{FrameSize: frames.FrameSize, LineRate: lineRate}
	for _, t := range r.Trials {
		s.Steps = append(s.Steps, result.SearchStep{
			Rate: math.Round(t.Rate()), Duration: t.Duration, Attempt: t.Attempt,
			Sent: t.Frames.Sent, Lost: t.Frames.Lost, TesterDrops: t.Frames.TesterDrops, Bunched: t.Frames.Bunched,
		})
	}
	trial := result.Trial{Status: result.OK, Frames: &frames, Search: s}
	if frames.Status == trafficgen.Invalid {
		trial.Status, trial.Reason = result.Invalid, frames.Reason
		return trial
	}

	for i, stored := range []*result.Bounds{&s.NDR, &s.PDR} {
		b := r.Bounds[i]
		limit := r.limit(b, lineRate)
		*stored = result.Bounds{LossRatio: b.LossRatio, Lower: b.Lower, Upper: b.Upper, AtLeast: limit != ""}
		if stored.AtLeast {
			trial.Status, trial.Reason = result.GeneratorLimited, "the search ended "+limit+", not at the router's limit"
		}
		if finding := b.finding(); finding != "" && !slices.Contains(trial.Findings, finding) {
			trial.Findings = append(trial.Findings, finding)
		}
	}
	return trial
}

// limit says what kept the search from an upper bound. A full line is no such thing.
func (r Result) limit(b Bounds, lineRate float64) string {
	switch {
	case b.Upper > 0:
		return ""
	case b.TesterLimited:
		return "at the most that the tester could send evenly and receive"
	case r.Trials[b.LowerTrial].Asked != lineRate:
		return "at the highest rate that it was allowed"
	}
	return ""
}

// finding holds no rates, so that those of all rounds read as one.
func (b Bounds) finding() string {
	name := "NDR"
	if b.LossRatio > 0 {
		name = "PDR"
	}
	switch {
	case b.Stalled:
		return fmt.Sprintf("The sender stalled in all %d attempts at the upper bound of %s, so the router may do more.", MaxAttempts, name)
	case b.Lower == 0 && b.Upper > 0:
		return fmt.Sprintf("There is no %s: the router loses too many frames even at the lowest rate.", name)
	}
	return ""
}
