package rtnl

import (
	"context"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/nlattr"
)

// An Entry is a route as the kernel reports it.
type Entry struct {
	Prefix   netip.Prefix
	Table    uint32
	Protocol uint8
	Type     uint8   // unix.RTN_UNICAST, ...
	Hop      NextHop // zero for ECMP
	flags    uint32
	ecmp     []byte // in the socket's buffer
}

// Uses reports whether any of the route's next hops is on that link. It may be
// asked only while the route is being visited.
func (e Entry) Uses(ifindex int) bool {
	for b := e.ecmp; len(b) >= unix.SizeofRtNexthop; b = b[native.Uint16(b):] {
		if int(native.Uint32(b[4:])) == ifindex {
			return true
		}
	}
	return e.Hop.Ifindex == ifindex
}

// Offloaded reports whether a driver claims to have the route in hardware,
// by today's flag or by the older one on the next hop. A claim is no proof.
func (e Entry) Offloaded() bool {
	return e.flags&(unix.RTM_F_OFFLOAD|unix.RTNH_F_OFFLOAD) != 0
}

// Flags are what a driver says of a route and of its next hop.
type Flags struct {
	Offload, Trap, Failed bool // one of them, once the driver has dealt with the route
	HopOffload, HopTrap   bool
}

// Flags decodes the route's.
func (e Entry) Flags() Flags {
	has := func(flag uint32) bool { return e.flags&flag != 0 }
	return Flags{
		has(unix.RTM_F_OFFLOAD), has(unix.RTM_F_TRAP), has(unix.RTM_F_OFFLOAD_FAILED),
		has(unix.RTNH_F_OFFLOAD), has(unix.RTNH_F_TRAP),
	}
}

// A Filter selects the routes of a dump. A zero field selects all.
type Filter struct {
	Family   uint8 // unix.AF_INET or unix.AF_INET6
	Protocol uint8
	Table    uint8 // which must exist
}

// Scan streams the selected routes of every table through visit, which gathers
// what it wants in a T. If the routes change under the dump, it starts again
// from a zero T.
func Scan[T any](ctx context.Context, filter Filter, visit func(*T, Entry)) (T, error) {
	families := []uint8{filter.Family}
	if filter.Family == 0 {
		families = []uint8{unix.AF_INET, unix.AF_INET6}
	}
	var state, zero T
	err := retry(func() (err error) {
		state = zero
		for i := 0; i < len(families) && err == nil; i++ {
			err = Dump(ctx, Filter{families[i], filter.Protocol, filter.Table}, func(e Entry) { visit(&state, e) })
		}
		return err
	})
	if err != nil {
		return zero, fmt.Errorf("reading routes: %w", err)
	}
	return state, nil
}

// Dump is one pass of Scan over one family, and may end with [ErrInterrupted].
func Dump(ctx context.Context, filter Filter, visit func(Entry)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c, err := Dial()
	if err != nil {
		return err
	}
	defer c.Close()
	header := [unix.SizeofRtMsg]byte{0: filter.Family, 4: filter.Table, 5: filter.Protocol}
	return c.Request(unix.RTM_GETROUTE, unix.NLM_F_DUMP, header[:], func(b []byte) {
		if b[0] == filter.Family { // a kernel without the family answers with all the others
			visit(parseEntry(b))
		}
	})
}

// Match returns the route that covers an address, as "ip route get fibmatch" does.
func (c *Conn) Match(addr netip.Addr) (route Entry, err error) {
	header := [unix.SizeofRtMsg]byte{0: Family(addr), 1: uint8(addr.BitLen())}
	native.PutUint32(header[8:], unix.RTM_F_FIB_MATCH)
	err = c.Request(unix.RTM_GETROUTE, 0, appendAddr(header[:], unix.RTA_DST, addr), func(b []byte) { route = parseEntry(b) })
	return route, err
}

func parseEntry(b []byte) Entry {
	e := Entry{Table: uint32(b[4]), Protocol: b[5], Type: b[7], flags: native.Uint32(b[8:])}
	dst := netip.IPv6Unspecified()
	if b[0] == unix.AF_INET {
		dst = netip.IPv4Unspecified()
	}
	for kind, value := range nlattr.Attrs(b[unix.SizeofRtMsg:]).All() {
		switch kind {
		case unix.RTA_DST:
			dst, _ = netip.AddrFromSlice(value)
		case unix.RTA_GATEWAY:
			e.Hop.Gateway, _ = netip.AddrFromSlice(value)
		case unix.RTA_OIF:
			e.Hop.Ifindex = int(native.Uint32(value))
		case unix.RTA_MULTIPATH:
			e.ecmp = value
		case unix.RTA_TABLE:
			e.Table = native.Uint32(value)
		}
	}
	e.Prefix = netip.PrefixFrom(dst, int(b[1]))
	return e
}
