package offload

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Readings are what devlink tells of a device. Counts of zero are left out.
type Readings struct {
	Trapped      map[string]int64 `json:"trapped,omitempty"`       // frames handed to the CPU, by trap
	Policed      map[string]int64 `json:"policed,omitempty"`       // frames dropped on that way, by policer
	HealthErrors map[string]int64 `json:"health_errors,omitempty"` // by reporter

	// These are states, not counts.
	Unhealthy []string          `json:"unhealthy,omitempty"` // reporters
	Occupancy map[string]uint64 `json:"occupancy,omitempty"` // entries, by resource
}

// readings leaves out whatever the driver does not implement.
func (d *devlinkDevice) readings() (*Readings, error) {
	if d == nil {
		return nil, nil
	}
	traps, trapErr := d.Traps(d.handle)
	policers, policerErr := d.Policers(d.handle)
	reporters, healthErr := d.Health(d.handle)
	resources, err := d.occupancy()

	r := new(Readings)
	for _, t := range traps {
		r.Trapped = tally(r.Trapped, t.Name, int64(t.Packets))
		if t.Type != "drop" { // prestera limits each trap by itself
			r.Policed = tally(r.Policed, "trap "+t.Name, int64(t.Dropped))
		}
	}
	for _, p := range policers {
		r.Policed = tally(r.Policed, fmt.Sprint("policer ", p.ID), int64(p.Dropped))
	}
	for _, reporter := range reporters {
		r.HealthErrors = tally(r.HealthErrors, reporter.Name, int64(reporter.Errors))
		if !reporter.Healthy {
			r.Unhealthy = append(r.Unhealthy, reporter.Name)
		}
	}
	for _, resource := range resources {
		r.Occupancy = tally(r.Occupancy, resource.Path, resource.Occupied)
	}
	return r, errors.Join(unlessUnsupported(trapErr), unlessUnsupported(policerErr), unlessUnsupported(healthErr), err)
}

func (r *Readings) since(earlier *Readings) *Readings {
	if r == nil || earlier == nil {
		return r
	}
	increase := func(now, then map[string]int64) (by map[string]int64) {
		for name, n := range now {
			by = tally(by, name, n-then[name])
		}
		return by
	}
	return &Readings{
		Trapped:      increase(r.Trapped, earlier.Trapped),
		Policed:      increase(r.Policed, earlier.Policed),
		HealthErrors: increase(r.HealthErrors, earlier.HealthErrors),
		Unhealthy:    r.Unhealthy,
		Occupancy:    r.Occupancy,
	}
}

// check says why a trial with these readings does not measure the forwarder.
func (r *Readings) check(want Forwarder) error {
	switch {
	case r == nil:
	case len(r.HealthErrors) > 0:
		return fmt.Errorf("the device reported errors during the trial (%s); see 'devlink health'", listCounts(r.HealthErrors))
	case len(r.Policed) > 0 && want != Hardware:
		return fmt.Errorf("the device dropped frames on their way to the CPU (%s), so this would measure its policer", listCounts(r.Policed))
	}
	return nil
}

func listCounts(counts map[string]int64) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		words = append(words, fmt.Sprintf("%s: %d", name, counts[name]))
	}
	return strings.Join(words, ", ")
}
