package harness

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/meter"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/kmod"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/profiles"
)

var lookupMethod = method{
	measure: result.Lookup,
	cells:   lookupCells,
	check:   (*visit).openMeter,
	ready:   (*visit).prepareLookups,
	sit:     (*visit).timeLookups,
	seconds: func(p *profiles.Profile, c *cell, pace pace) float64 {
		return float64(2*p.Lookups+c.WorkingSet) * pace.lookup / 2
	},
}

// lookupCells names each by how it differs from the kernel's table lookup on one CPU.
func lookupCells(p *profiles.Profile, workload cell, _ []string) (cells []*cell) {
	for _, algorithm := range p.Algorithms {
		functions := []string{""}
		if algorithm == result.FIB && workload.Family == 6 {
			functions = p.IPv6Functions
		}
		for _, function := range functions {
			for _, cpus := range p.LookupCPUs {
				c := workload
				c.Name = "lookup/" + c.Name
				c.LookupCell = result.LookupCell{Algorithm: algorithm, RouteOutput: function == result.RouteOutput, LookupCPUs: cpus}
				if algorithm != result.FIB {
					c.Name += "/" + algorithm
				}
				if c.RouteOutput {
					c.Name += "/" + function
				}
				if cpus > 1 {
					c.Name += fmt.Sprintf("/%d-cpus", cpus)
				}
				cells = append(cells, &c)
			}
		}
	}
	return cells
}

func (c *cell) subject() meter.Subject {
	return meter.Subject{Algorithm: c.Algorithm, Family: routes.Family(c.Family)}
}

// addresses are those of the cell's frames, in the order of sending.
func (c *cell) addresses() []netip.Addr {
	addrs := make([]netip.Addr, len(c.traffic.sequence))
	for i, target := range c.traffic.sequence {
		addrs[i] = target.Addr
	}
	return addrs
}

func (c *cell) lookupRequest(p *profiles.Profile) kmod.Request {
	return kmod.Request{Destinations: c.addresses(), Lookups: p.Lookups, Threads: c.LookupCPUs, RouteOutput: c.RouteOutput}
}

// moduleChanges warns of the module where it is loaded into a kernel that outlasts the run.
func (r *runner) moduleChanges(d *device) []string {
	if p := &r.profile; p.LookupMethod != string(kmod.Module) || !slices.Contains(p.Measure, result.Lookup) || d.isGuest() || d.external() {
		return nil
	}
	return []string{"load the lookup module on " + d.label + ", which taints its kernel until the next boot"}
}

func (d *device) isGuest() bool { return d.builder.Properties().Guest }

func (v *visit) openMeter(ctx context.Context, c *cell) error {
	s := c.station
	return agent.OpenMeter.Call(ctx, s.Agent, meter.Options{
		Lookup: v.profile.Lookup, Counted: v.profile.CountInstructions, Ingress: s.Ports.Ingress,
		Guest: v.boot.device.isGuest(), Module: s.LookupModule, Earlier: v.earlierMethod(),
	})
}

// earlierMethod is that of the boot's stored lookups, if it has any.
func (v *visit) earlierMethod() kmod.Method {
	for _, t := range v.record.run.Trials {
		if t.Lookups != nil && slices.ContainsFunc(v.boot.cells, func(c *cell) bool { return c.Name == t.Cell }) {
			return kmod.Method(t.Lookups.Method)
		}
	}
	return ""
}

// prepareLookups builds the cell's table and holds it to the reference match.
func (v *visit) prepareLookups(ctx context.Context, c *cell) error {
	if err := v.programPath(ctx, c); err != nil {
		return err
	}
	p := agent.LookupPreparation{Cell: agent.LookupCell{Name: c.Name, Table: c.table.Name + " " + c.table.Checksum}, Subject: c.subject()}
	if ready, err := agent.LookupsReady.Call(ctx, c.station.Agent, p.Cell); ready || err != nil {
		return err
	}
	// The kernel's table is built already, and to walk it is worth the time only
	// where lookups are the point.
	p.Build = v.profile.ComparesAlgorithms() || slices.Equal(v.profile.Measure, []string{result.Lookup})
	if c.Algorithm != result.FIB {
		p.Routes = c.table.routes.Only(p.Subject.Family)
	}
	p.Probes = meter.Probes(p.Subject, c.table.routes, c.table.matcher(), c.addresses(), uint64(v.profile.Seed))
	fault, err := agent.PrepareLookups.Call(ctx, c.station.Agent, p)
	if fault != "" {
		return disproved{errors.New(fault)}
	}
	return err
}

// timeLookups times the lookup of the destinations that the frames had.
func (v *visit) timeLookups(ctx context.Context, s sitting, _ int) ([]result.Trial, error) {
	trials := make([]result.Trial, len(s))
	for i, c := range s {
		lookups, err := agent.Interruptible(ctx, agent.TimeLookups, c.station.Agent, agent.LookupRequest{Subject: c.subject(), Request: c.lookupRequest(&v.profile)})
		switch hits, misses := countLookups(lookups); {
		case errors.Is(err, errors.ErrUnsupported): // of this cell, and not of those that it sits with
			trials[i], c.ended = result.Trial{Status: result.Unsupported, Reason: err.Error()}, true
		case err != nil:
			return nil, err
		case misses > 0:
			trials[i] = result.Trial{Status: result.Invalid, LookupTrial: lookups, Reason: fmt.Sprintf(
				"%d of %d lookups found no route, though the table covers every destination", misses, hits+misses)}
		default:
			trials[i] = result.Trial{Status: result.OK, LookupTrial: lookups}
		}
	}
	return trials, nil
}

// countLookups counts the independent and the dependent ones together.
func countLookups(trial result.LookupTrial) (hits, misses int) {
	for t := &trial; t != nil && t.Lookups != nil; t = t.Dependent {
		hits, misses = hits+t.Lookups.Hits, misses+t.Lookups.Misses
	}
	return hits, misses
}
