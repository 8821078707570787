// Package meter times lookups in the network namespace that it runs in. It
// chooses the method, builds each algorithm's table and checks its answers.
package meter

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/store"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/kmod"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/profiles"
)

// Options say how lookups are to be timed.
type Options struct {
	profiles.Lookup
	Guest   bool   // the kernel is that of a guest that fwdbench made, and may be tainted
	Module  []byte // built for this kernel; without it one is built here
	Counted bool   // the clock counts instructions
	Ingress string // the port that the BPF helper is told the frame came in on

	// Earlier is the method of the rounds so far, which the rest must match.
	Earlier kmod.Method
}

// A Subject is one algorithm on the routes of one family.
type Subject struct {
	Algorithm string
	Family    routes.Family
}

// A Meter times everything by one method.
type Meter struct {
	opts Options

	// One of these is set. The module is loaded only while it is in use, because
	// an agent in a namespace is killed and would leave it behind.
	module []byte
	helper *kmod.Timer
	common bool   // fib is among the tables, all behind one entry
	why    string // not the module, or not the common entry

	tables map[Subject]*kmod.Table
	facts  map[Subject]result.LookupTable
}

// Open chooses the method. If none can run, the error is errors.ErrUnsupported.
func Open(ctx context.Context, opts Options) (*Meter, error) {
	m := &Meter{opts: opts, tables: map[Subject]*kmod.Table{}, facts: map[Subject]result.LookupTable{}}
	named := kmod.Method(opts.LookupMethod)
	switch {
	case opts.ComparesAlgorithms():
		if !slices.Contains(opts.Algorithms, result.FIB) {
			break
		}
		err := kmod.HaveCommon(ctx)
		if err == nil && opts.Earlier == kmod.BPF {
			err = errors.New("the run was begun without the common entry")
		}
		if m.common = err == nil; m.common {
			return m, nil
		}
		m.why = err.Error()
	case named == kmod.BPF:
	case named == kmod.Module:
		return m, m.useModule(ctx)
	case opts.Guest:
		err := m.useModule(ctx)
		if err == nil || ctx.Err() != nil {
			return m, err
		}
		m.why = err.Error()
	case opts.Earlier == kmod.Module:
		return m, errs.Unsupported("the earlier rounds were timed by the module, and " + notAsked + "; start a new run")
	default:
		m.why = notAsked
	}
	var err error
	m.helper, err = kmod.OpenBPF(opts.Ingress)
	return m, err
}

const notAsked = "the module would taint this kernel and was not asked for (lookup_method=module)"

func (m *Meter) useModule(ctx context.Context) (err error) {
	ko := m.opts.Module
	if ko == nil {
		if ko, err = kmod.BuildModule(ctx); err != nil {
			return err
		}
	}
	timer, err := kmod.OpenModule(ko)
	if err != nil {
		return err
	}
	m.module = ko
	return timer.Close()
}

// withKernelTimer calls f with the timer of the kernel's own lookup.
func (m *Meter) withKernelTimer(f func(*kmod.Timer) error) error {
	if m.helper != nil {
		return f(m.helper)
	}
	timer, err := kmod.OpenModule(m.module)
	if err != nil {
		return err
	}
	return errors.Join(f(timer), timer.Close())
}

// Time measures one trial. Where algorithms are compared, the subject must have been built.
func (m *Meter) Time(ctx context.Context, s Subject, req kmod.Request) (result.LookupTrial, error) {
	trial := result.LookupTrial{MethodReason: m.why}
	if facts, ok := m.facts[s]; ok {
		trial.LookupTable = &facts
	}
	req.Batch = m.opts.LookupBatch
	var independent, dependent kmod.Samples
	run := func(timer *kmod.Timer) (err error) {
		if !m.opts.Counted { // a count is the same whether or not lookups overlap
			independent, dependent, err = timer.TimeBoth(ctx, req)
			trial.Dependent = &result.LookupTrial{Lookups: store.Lookups(dependent)}
			return err
		}
		if independent, err = timer.Time(ctx, req); err != nil {
			return err
		}
		return dropInterrupts(ctx, timer, req, &independent)
	}
	var err error
	switch table := m.tables[s]; {
	case table != nil:
		err = run(&table.Timer)
	case s.Algorithm == result.FIB && !m.common:
		err = m.withKernelTimer(run)
	default:
		err = fmt.Errorf("no %s table has been built", s.Algorithm)
	}
	trial.Lookups = store.Lookups(independent)
	return trial, err
}

// dropInterrupts repeats a count and keeps the least of each batch. Every pass
// runs the same instructions, but for the timer ticks that fall into it.
func dropInterrupts(ctx context.Context, timer *kmod.Timer, req kmod.Request, first *kmod.Samples) error {
	const repeats = 3
	for range repeats {
		again, err := timer.Time(ctx, req)
		if err != nil {
			return err
		}
		for i, n := range again.Nanos {
			first.Nanos[i] = min(first.Nanos[i], n)
		}
	}
	return nil
}

// Forget drops all that was built or learnt, for when the routes have changed.
func (m *Meter) Forget() (err error) {
	for _, table := range m.tables {
		err = errors.Join(err, table.Close())
	}
	clear(m.tables)
	clear(m.facts)
	return err
}

// Close takes everything out of the kernel.
func (m *Meter) Close() error {
	err := m.Forget()
	if m.helper != nil {
		err = errors.Join(err, m.helper.Close())
	}
	return err
}

// nextHops is as many as a router under test has. It bears on size: bsearch
// merges neighbouring ranges that share one.
const nextHops = 16

// Build makes the subject's table of these routes, unless it is there. For fib,
// which the kernel has built, it measures the table's shape.
func (m *Meter) Build(s Subject, table *routes.Table) error {
	if _, done := m.facts[s]; done {
		return nil
	}
	spec := kmod.TableSpec{Algorithm: s.Algorithm, IPv6: s.Family == routes.IPv6, MaxBytes: int64(m.opts.LookupMemory) << 20}
	if s.Algorithm == result.FIB {
		facts, err := m.shape(s.Family)
		if err == nil && m.common {
			_, err = m.open(s, spec)
		}
		if err == nil {
			m.facts[s] = facts
		}
		return err
	}
	spec.Routes = func(yield func(netip.Prefix, uint16) bool) {
		for prefix := range table.All(s.Family) {
			if !yield(prefix, uint16(routes.NextHop(prefix, nextHops))) {
				return
			}
		}
	}
	built, err := m.open(s, spec)
	if err == nil {
		m.facts[s] = result.LookupTable{BuildTime: built.BuildTime, Bytes: built.Bytes}
	}
	return err
}

// open makes the subject's table behind the entry that all of this meter's share.
func (m *Meter) open(s Subject, spec kmod.TableSpec) (table *kmod.Table, err error) {
	if m.common {
		table, err = kmod.OpenCommon(m.opts.Ingress, spec)
	} else {
		table, err = kmod.OpenTable(spec)
	}
	if err == nil {
		m.tables[s] = table
	}
	return table, err
}

// shape leaves out what this kernel or method cannot show.
func (m *Meter) shape(family routes.Family) (facts result.LookupTable, err error) {
	var depth kmod.Depth
	if family == routes.IPv4 {
		depth, facts.Bytes, err = kmod.IPv4Shape()
		facts.Depth = new(result.Depth(depth))
		return facts, err
	}
	if facts.Bytes, err = kmod.IPv6Bytes(); err != nil && !errors.Is(err, kmod.ErrNotSupported) {
		return facts, err
	}
	if m.module == nil {
		return facts, nil
	}
	facts.Depth = new(result.Depth(depth))
	return facts, m.withKernelTimer(func(timer *kmod.Timer) (err error) {
		depth, err = timer.IPv6Depth()
		return err
	})
}
