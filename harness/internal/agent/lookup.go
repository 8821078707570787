package agent

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/meter"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/kmod"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// lookupState is what the agent holds in the kernel to time lookups.
type lookupState struct {
	meter *meter.Meter
	table string          // that the meter's tables were built from
	ready map[string]bool // cells
	stop  atomic.Pointer[context.CancelFunc]
}

func (l *lookupState) close() error {
	if l.meter == nil {
		return nil
	}
	return l.meter.Close()
}

func (s *service) withMeter(call func(*lookupState) error) error {
	return s.do(func() error {
		if s.lookups.meter == nil {
			return errors.New("no lookup meter is open")
		}
		return call(&s.lookups)
	})
}

// OpenMeter chooses the router's method of timing lookups, unless it has one.
func (c *Client) OpenMeter(ctx context.Context, opts meter.Options) error {
	return order(ctx, c, "OpenMeter", opts)
}

func (s *service) OpenMeter(opts meter.Options, _ *None) error {
	return s.do(func() error {
		if s.lookups.meter != nil {
			return nil
		}
		m, err := meter.Open(s.ctx, opts)
		if err == nil {
			s.lookups.meter = m
		}
		return err
	})
}

// A LookupCell names a cell and its table.
type LookupCell struct{ Name, Table string }

// LookupsReady reports whether PrepareLookups has been done for the cell, with
// no other table since.
func (c *Client) LookupsReady(ctx context.Context, cell LookupCell) (bool, error) {
	return call[bool](ctx, c, "LookupsReady", cell)
}

func (s *service) LookupsReady(cell LookupCell, ready *bool) error {
	return s.withMeter(func(l *lookupState) error {
		*ready = l.table == cell.Table && l.ready[cell.Name]
		return nil
	})
}

// A LookupPreparation is what must be done before a cell is timed.
type LookupPreparation struct {
	Cell    LookupCell
	Subject meter.Subject
	Build   bool
	Routes  *routes.Table // not for fib
	Probes  []meter.Probe
}

// PrepareLookups builds and checks a table, and says what is wrong with its answers.
func (c *Client) PrepareLookups(ctx context.Context, p LookupPreparation) (fault string, err error) {
	return call[string](ctx, c, "PrepareLookups", p)
}

func (s *service) PrepareLookups(p LookupPreparation, fault *string) error {
	return s.withMeter(func(l *lookupState) (err error) {
		if l.table != p.Cell.Table {
			l.table, l.ready, err = p.Cell.Table, map[string]bool{}, l.meter.Forget()
		}
		if err == nil && p.Build {
			err = l.meter.Build(p.Subject, p.Routes)
		}
		if err == nil {
			*fault, err = l.meter.Check(s.ctx, p.Subject, p.Probes)
		}
		l.ready[p.Cell.Name] = err == nil && *fault == ""
		return err
	})
}

// A LookupRequest is one trial.
type LookupRequest struct {
	Subject meter.Subject
	Request kmod.Request
}

// TimeLookups measures it. When interrupted it gives the agent a moment to
// unload the module, since the agent may be killed next.
func (c *Client) TimeLookups(ctx context.Context, r LookupRequest) (result.LookupTrial, error) {
	const grace = 2 * time.Second
	lenient, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(grace, giveUp)
		for lenient.Err() == nil { // the trial may not have begun yet
			_ = order(context.WithoutCancel(ctx), c, "StopLookups", None{})
			time.Sleep(grace / 100)
		}
	})()
	return call[result.LookupTrial](lenient, c, "TimeLookups", r)
}

func (s *service) TimeLookups(r LookupRequest, trial *result.LookupTrial) error {
	return s.withMeter(func(l *lookupState) (err error) {
		ctx, stop := context.WithCancel(s.ctx)
		defer stop()
		l.stop.Store(&stop)
		if *trial, err = l.meter.Time(ctx, r.Subject, r.Request); err == nil {
			trial.Thin()
		}
		return err
	})
}

// StopLookups does not wait its turn, which the trial holds.
func (s *service) StopLookups(None, *None) error {
	if stop := s.lookups.stop.Load(); stop != nil {
		(*stop)()
	}
	return nil
}
