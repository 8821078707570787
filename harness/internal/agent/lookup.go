package agent

import (
	"context"
	"errors"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/meter"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/kmod"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// The calls that time a router's lookups.
var (
	// OpenMeter chooses the method, unless the router has one. It comes before the others.
	OpenMeter = command("OpenMeter", (*state).openMeter)
	// LookupsReady reports whether PrepareLookups has been done for the cell, with no other table since.
	LookupsReady = query("LookupsReady", func(s *state, c LookupCell) (bool, error) {
		return s.lookups.table == c.Table && s.lookups.ready[c.Name], nil
	})
	// PrepareLookups builds and checks a table, and says what is wrong with its answers.
	PrepareLookups = query("PrepareLookups", (*state).prepareLookups)
	// TimeLookups measures one trial. Call it by [Interruptible], so that the module is unloaded.
	TimeLookups = query("TimeLookups", (*state).timeLookups)
)

// interrupt fails the call under way, and all that follow. It does not wait its turn.
var interrupt = Command[None]{Query[None, None]{name: "interrupt"}}

// Interruptible makes a call that, if ctx ends, is given a moment to clean up: the
// agent may be killed next.
func Interruptible[Req, Ans any](ctx context.Context, q Query[Req, Ans], c *Client, r Req) (Ans, error) {
	const grace = 2 * time.Second
	uninterrupted, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(grace, giveUp)
		_ = interrupt.Call(context.WithoutCancel(ctx), c, None{}) // the other call tells of a lost agent
	})()
	return q.Call(uninterrupted, c, r)
}

var errNoMeter = errors.New("no lookup meter is open")

// lookups is what the agent holds in the kernel to time them.
type lookups struct {
	meter *meter.Meter
	table string          // that the meter's tables were built from
	ready map[string]bool // cells
}

func (l *lookups) close() error {
	if l.meter == nil {
		return nil
	}
	return l.meter.Close()
}

func (s *state) openMeter(opts meter.Options) error {
	if s.lookups.meter != nil {
		return nil
	}
	m, err := meter.Open(s.ctx, opts)
	if err == nil {
		s.lookups.meter = m
	}
	return err
}

// A LookupCell names a cell and its table.
type LookupCell struct{ Name, Table string }

// A LookupPreparation is what must be done before a cell is timed.
type LookupPreparation struct {
	Cell    LookupCell
	Subject meter.Subject
	Build   bool
	Routes  *routes.Table // not for fib
	Probes  []meter.Probe
}

func (s *state) prepareLookups(p LookupPreparation) (fault string, err error) {
	l := &s.lookups
	if l.meter == nil {
		return "", errNoMeter
	}
	if l.table != p.Cell.Table {
		l.table, l.ready, err = p.Cell.Table, map[string]bool{}, l.meter.Forget()
	}
	if err == nil && p.Build {
		err = l.meter.Build(p.Subject, p.Routes)
	}
	if err == nil {
		fault, err = l.meter.Check(s.ctx, p.Subject, p.Probes)
	}
	l.ready[p.Cell.Name] = err == nil && fault == ""
	return fault, err
}

// A LookupRequest is one trial.
type LookupRequest struct {
	Subject meter.Subject
	Request kmod.Request
}

func (s *state) timeLookups(r LookupRequest) (result.LookupTrial, error) {
	if s.lookups.meter == nil {
		return result.LookupTrial{}, errNoMeter
	}
	trial, err := s.lookups.meter.Time(s.ctx, r.Subject, r.Request)
	if err != nil {
		return result.LookupTrial{}, err
	}
	trial.Thin()
	return trial, nil
}
