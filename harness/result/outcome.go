package result

import (
	"fmt"

	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/offload/routes"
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
		if m.ofFamily != nil {
			s[t.Round] = float64(m.ofFamily(t, routes.Family(o.cell.Family)))
			continue
		}
		v, ok := m.of(t)
		if !ok {
			return nil
		}
		s[t.Round] = v
	}
	return s
}

// sameRoutes is false where one of two cells on one table had only a sample of it.
func (o *outcome) sameRoutes(other *outcome) bool {
	return o.cell.Table != other.cell.Table || o.sample() == other.sample()
}

func (o *outcome) sample() int {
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
