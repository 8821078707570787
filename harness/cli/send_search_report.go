package cli

import (
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/search"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// A searchReport has the counts and latency of the trial that ended the search
// or confirmed its PDR, under the status of the whole search.
type searchReport struct {
	sendReport
	NDR *float64 `json:"ndr"`
	PDR *float64 `json:"pdr"`

	NDRUpper     *float64 `json:"ndr_upper"`
	PDRUpper     *float64 `json:"pdr_upper"`
	NDRBits      *float64 `json:"ndr_bps"`
	PDRBits      *float64 `json:"pdr_bps"`
	NDRLineShare *float64 `json:"ndr_line_share"`
	PDRLineShare *float64 `json:"pdr_line_share"`
	LineRate     *float64 `json:"line_rate"`

	Goal     *result.SearchGoal  `json:"goal"`
	AtLeast  bool                `json:"at_least"`
	Findings []string            `json:"findings"`
	Trials   []result.SearchStep `json:"trials"`

	search result.SearchTrial
}

func newSearchReport(config trafficgen.Config, found search.Result, lineRate float64) searchReport {
	trial := found.Record(lineRate)
	s := trial.Search
	r := searchReport{
		sendReport: newSendReport(config, found.Trials[found.Witness()].Frames),
		AtLeast:    trial.Status == result.GeneratorLimited,
		Findings:   append([]string{}, trial.Findings...),
		Trials:     s.Steps,
		Goal:       s.Goal,
		search:     *s,
	}
	r.Status, r.Reason = trafficgen.Status(trial.Status), trial.Reason
	if r.Status == trafficgen.Invalid {
		return r
	}
	r.NDR, r.NDRUpper = &s.NDR.Lower, known(s.NDR.Upper, s.NDR.Upper > 0)
	r.PDR, r.PDRUpper = &s.PDR.Lower, known(s.PDR.Upper, s.PDR.Upper > 0)
	r.NDRBits, r.NDRLineShare = new(s.BitRate(s.NDR)), known(s.LineShare(s.NDR))
	r.PDRBits, r.PDRLineShare = new(s.BitRate(s.PDR)), known(s.LineShare(s.PDR))
	r.LineRate = known(lineRate, lineRate > 0)
	return r
}

func (r searchReport) lines(line lineFunc) {
	r.heading(line)
	if r.Status != trafficgen.Invalid {
		line("NDR", "%s", r.describe(r.search.NDR))
		line("PDR", "%s", r.describe(r.search.PDR))
		line("latency", "%s", r.latencyFigures)
		line("", "at %.0f pps; %s", r.Rate, r.latencySource())
	}
	line("trials", "%d, with frames of %d bytes", len(r.Trials), r.FrameSize)
	for _, finding := range r.Findings {
		line("note", "%s", finding)
	}
}

func (r searchReport) describe(b result.Bounds) string {
	s := fmt.Sprintf("%.0f pps, %.1f Mbit/s", b.Lower, r.search.BitRate(b)/1e6)
	if share, ok := r.search.LineShare(b); ok {
		s += fmt.Sprintf(", %.1f%% of line rate", share)
	}
	switch {
	case b.AtLeast:
		return "at least " + s
	case b.Upper == 0:
		return s
	case b.LossRatio == 0:
		return fmt.Sprintf("%s; some lost at %.0f pps", s, b.Upper)
	}
	return fmt.Sprintf("%s; over %g%% lost at %.0f pps", s, 100*b.LossRatio, b.Upper)
}
