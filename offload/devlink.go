package offload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fwdbench/fwdbench/internal/devlink"
)

// findDevlink finds the ingress port's device by its bus address, if it has one.
func (r *Router) findDevlink() error {
	device, err := devlink.DeviceAt(r.port.BusAddress)
	if err == nil {
		r.port.Devlink = &device
	}
	return unlessUnsupported(err)
}

func unlessUnsupported(err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// Occupancy is what a table took of one of the device's resources, in entries.
type Occupancy struct {
	Resource string `json:"resource"` // as devlink names it: "/IPv4/fib"
	Size     uint64 `json:"size"`
	Before   uint64 `json:"before"` // the router's own addresses take some
	After    uint64 `json:"after"`
}

// occupancy returns the resources whose use the driver counts.
func (r *Router) occupancy() ([]devlink.Resource, error) {
	if r.port.Devlink == nil {
		return nil, nil
	}
	all, err := r.port.Devlink.Resources()
	return slices.DeleteFunc(all, func(one devlink.Resource) bool { return !one.Counted }), unlessUnsupported(err)
}

// taken lists the resources that have filled between two readings.
func taken(before, after []devlink.Resource) (grown []Occupancy) {
	for _, now := range after {
		if was := occupied(before, now.Path); now.Occupied > was {
			grown = append(grown, Occupancy{now.Path, now.Size, was, now.Occupied})
		}
	}
	return grown
}

func occupied(resources []devlink.Resource, path string) uint64 {
	if i := slices.IndexFunc(resources, func(r devlink.Resource) bool { return r.Path == path }); i >= 0 {
		return resources[i].Occupied
	}
	return 0
}

// releaseTimeout starts when the driver has dealt with the deletions.
const releaseTimeout = 30 * time.Second

// awaitRelease waits until the device has given back what a table took.
func (r *Router) awaitRelease(ctx context.Context, taken []Occupancy) error {
	if len(taken) == 0 {
		return nil
	}
	var held error
	err := poll(ctx, releaseTimeout, func() (bool, error) {
		now, err := r.occupancy()
		for _, o := range taken {
			if n := occupied(now, o.Resource); n > o.Before {
				held = fmt.Errorf("the table is gone, but %s holds %d entries where it held %d before", o.Resource, n, o.Before)
				return false, err
			}
		}
		return true, err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return held
	}
	return err
}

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
func (r *Router) readings() (*Readings, error) {
	if r.port.Devlink == nil {
		return nil, nil
	}
	traps, trapErr := r.port.Devlink.Traps()
	policers, policerErr := r.port.Devlink.Policers()
	reporters, healthErr := r.port.Devlink.Health()
	resources, err := r.occupancy()

	got := new(Readings)
	for _, t := range traps {
		got.Trapped = tally(got.Trapped, t.Name, int64(t.Packets))
		if t.Type != "drop" { // prestera limits each trap by itself
			got.Policed = tally(got.Policed, "trap "+t.Name, int64(t.Dropped))
		}
	}
	for _, p := range policers {
		got.Policed = tally(got.Policed, fmt.Sprint("policer ", p.ID), int64(p.Dropped))
	}
	for _, reporter := range reporters {
		got.HealthErrors = tally(got.HealthErrors, reporter.Name, int64(reporter.Errors))
		if !reporter.Healthy {
			got.Unhealthy = append(got.Unhealthy, reporter.Name)
		}
	}
	for _, resource := range resources {
		got.Occupancy = tally(got.Occupancy, resource.Path, resource.Occupied)
	}
	return got, errors.Join(unlessUnsupported(trapErr), unlessUnsupported(policerErr), unlessUnsupported(healthErr), err)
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
