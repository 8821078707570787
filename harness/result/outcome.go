package result

import (
	"fmt"

	"github.com/fwdbench/fwdbench/offload"
)

// An outcome is a cell with its trials.
type outcome struct {
	run    *Run
	cell   Cell
	trials []Trial
	all    []*outcome // of the run
	lossy  string     // why its figures do not hold, if so
}

// outcomes returns one for each cell.
func (r *Run) outcomes() []*outcome {
	all, byName := make([]*outcome, len(r.Cells)), map[string]*outcome{}
	for i, c := range r.Cells {
		all[i] = &outcome{run: r, cell: c, all: all}
		byName[c.Name] = all[i]
	}
	for _, t := range r.Trials {
		byName[t.Cell].trials = append(byName[t.Cell].trials, t)
	}
	for _, o := range all {
		if lossy := measures[o.cell.Measure].lossy; lossy != nil {
			o.lossy = lossy(o)
		}
	}
	return all
}

// status is that of the worst trial. One bad round spoils the cell: keeping
// only the rounds that went well would flatter the device.
func (o *outcome) status() (Status, string) {
	if len(o.trials) == 0 {
		return NotMeasured, "the run has not come to it; carry on with --resume"
	}
	for _, status := range []Status{Invalid, Failed, Unsupported, Lossy, GeneratorLimited} {
		if status == Lossy && o.lossy != "" {
			return Lossy, o.lossy
		}
		for _, t := range o.trials {
			if t.Status != status {
				continue
			}
			if len(o.trials) == 1 {
				return status, t.Reason
			}
			return status, fmt.Sprintf("round %d: %s", t.Round, t.Reason)
		}
	}
	return OK, ""
}

// sameRoutes is false where one of two cells on one table had only a sample of it.
func (o *outcome) sameRoutes(other *outcome) bool {
	return o.cell.Table != other.cell.Table || o.fitted() == other.fitted()
}

// fitted is the size of the sample that stood in for a table which did not fit, or zero.
func (o *outcome) fitted() int {
	if len(o.trials) == 0 {
		return 0
	}
	return o.trials[0].Sample
}

func (o *outcome) forwardedBy() string {
	by := offload.Unknown
	for i, t := range o.trials {
		switch {
		case t.ForwardedBy == "":
		case i == 0:
			by = t.ForwardedBy
		case t.ForwardedBy != by:
			by = offload.Mixed
		}
	}
	return string(by)
}
