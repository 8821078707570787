package offload

import (
	"context"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// rocker is QEMU's emulated switch. Its rx_packets counts only what reached the
// CPU. A blackhole route or any FIB rule crashes its kernel, so we add neither.
type rocker struct{ plainNIC }

// No rule leads the kernel to this table, but rocker mirrors every table into
// its one, where the latest route for a prefix wins.
const rockerDiversionTable = 100

func (rocker) checkFIB(routes.Family) error { return nil }

func (rocker) checkFamily(family routes.Family) error {
	if family == routes.IPv6 {
		return unsupported("the rocker switch drops IPv6")
	}
	return nil
}

func (rocker) checkRules() error {
	return unsupported("any FIB rule crashes a kernel that drives the rocker switch")
}

// place ignores the flags, which routes with one gateway share. The switch has no limit.
func (rocker) place(routes.Family, rtnl.Flags) placement { return offloaded }

func (d rocker) settle(ctx context.Context) error { return d.router.fence(ctx) }

// divertToCPU overwrites the switch's entries by routes without a gateway, which
// it leaves to the CPU. The kernel's own stay as they are.
func (d rocker) divertToCPU(ctx context.Context) error {
	fib := &d.router.fib
	if fib.table == nil {
		return nil
	}
	return fib.add(ctx, func(yield func(rtnl.Route) bool) {
		for prefix := range fib.table.All(routes.IPv4) {
			if !yield(d.router.onLink(prefix, rockerDiversionTable)) {
				return
			}
		}
	})
}

// endDiversion loads the table anew, as deleting a diversion deletes the
// switch's only entry for the prefix.
func (d rocker) endDiversion(ctx context.Context) error {
	fib := &d.router.fib
	table := fib.table
	if err := fib.Remove(ctx); err != nil || table == nil {
		return err
	}
	_, err := fib.Program(ctx, table)
	return err
}
