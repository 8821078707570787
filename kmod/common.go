package kmod

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/features"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/lpm"
)

const errNoCommonEntry = unsupported("this kernel's bpf_fib_lookup cannot be stopped before and after its table lookup, as that of Linux 6.5 can")

// OpenCommon is [OpenTable] with every algorithm behind the same entry: one loop
// calls bpf_fib_lookup, as for a frame that came in on the port named ingress. The
// helper checks the port and sets up the flow. Then the algorithm finds the route
// and a port's MTU is checked. No neighbour is looked up.
//
// Forwarding must be on for that port. Where [HaveCommon] fails, so does timing.
func OpenCommon(ingress string, spec TableSpec) (*Table, error) {
	port, err := net.InterfaceByName(ingress)
	if err != nil {
		return nil, fmt.Errorf("ingress port %q: %w", ingress, err)
	}
	return openTable(spec, port)
}

// HaveCommon returns an error that wraps [ErrNotSupported] if the kernel lacks
// what [OpenCommon] needs.
func HaveCommon(ctx context.Context) error {
	if errors.Is(features.HaveProgramHelper(ebpf.SchedCLS, asm.FnCheckMtu), ebpf.ErrNotSupported) {
		return errNoCommonEntry
	}
	table, err := OpenCommon("lo", TableSpec{Algorithm: string(lpm.Trie), Routes: maps.All(map[netip.Prefix]uint16{})})
	if err != nil {
		return err
	}
	// The helper tests its flags first, so it matters not whether the port forwards.
	if _, err = table.NextHops(ctx, []netip.Addr{netip.IPv4Unspecified()}); !errors.Is(err, errNoCommonEntry) {
		err = ctx.Err()
	}
	return errors.Join(err, table.Close())
}

// checkEntry fails unless the helper's latest call went as far as it was meant to.
func (e *tableEngine) checkEntry() error {
	var verdict int32
	if err := e.objects.Verdict.Get(&verdict); err != nil {
		return err
	}
	if verdict == -int32(unix.EINVAL) { // an unknown flag
		return errNoCommonEntry
	}
	err := checkVerdict(verdict, e.ingress)
	if err == nil && e.algorithm != fib && verdict != unix.BPF_FIB_LKUP_RET_NOT_FWDED {
		// Without CONFIG_IP_MULTIPLE_TABLES every ID names the main table.
		return unsupported("bpf_fib_lookup found a route in a table that should not exist; the kernel needs policy routing")
	}
	return err
}
