package meter

import (
	"errors"
	"net/netip"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/kmod"
	"github.com/fwdbench/fwdbench/offload/routes"
)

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
