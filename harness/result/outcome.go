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
}

// status is that of the worst trial. One bad round spoils the cell: keeping
// only the rounds that went well would flatter the device.
func (o *outcome) status() (Status, string) {
	if len(o.trials) == 0 {
		return Failed, "not measured yet; resume the run"
	}
	for _, status := range []Status{Invalid, Failed, Unsupported, GeneratorLimited} {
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

// series returns nil unless every round has the figure and may be used.
func (o *outcome) series(m metric) series {
	s := series{}
	for _, t := range o.trials {
		if t.Status != OK {
			return nil
		}
		v, ok := m.of(t)
		if !ok {
			return nil
		}
		s[t.Round] = v
	}
	return s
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
