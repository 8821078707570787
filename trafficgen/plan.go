package trafficgen

import (
	"cmp"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen/internal/pace"
)

// A Plan says how much one run sends, and how fast.
type Plan struct {
	Probes int `json:"probes,omitzero"`
	// ProbeRate is the most probes a second; default 1,000. A sender that was
	// held up does not hurry afterwards.
	ProbeRate float64 `json:"probe_rate,omitzero"`

	// Drain is how long to wait for frames that are still out; default 1 s. The
	// wait ends soon after the last one is back.
	Drain time.Duration `json:"drain,omitzero"`

	// CPUs holds the CPU to send from. The default is the last one allowed.
	CPUs []int `json:"cpus,omitzero"`
}

// maxProbes keeps the stamps of one run within a gigabyte.
const maxProbes = 30_000_000

// resolve returns p with its defaults filled in, or what is wrong with it.
func (p Plan) resolve() (Plan, error) {
	if err := within("number of probes", p.Probes, 1, maxProbes); err != nil {
		return p, err
	}
	if !(p.ProbeRate >= 0) || p.Drain < 0 {
		return p, setupErrorf("rates and times must not be negative")
	}
	p.ProbeRate = cmp.Or(p.ProbeRate, 1000)
	p.Drain = cmp.Or(p.Drain, time.Second)
	if len(p.CPUs) == 0 {
		allowed, err := pace.AllowedCPUs()
		if err != nil {
			return p, err
		}
		p.CPUs = slices.Clip(allowed[:1])
	}
	return p, nil
}
