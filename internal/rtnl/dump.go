package rtnl

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// An Entry is a route as the kernel reports it.
type Entry struct {
	Prefix   netip.Prefix
	Table    uint32
	Protocol uint8
	Type     uint8   // unix.RTN_UNICAST, ...
	Hop      NextHop // zero for ECMP
	flags    uint32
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

const dumpAttempts = 5

var errInterrupted = errors.New("the routing table kept changing while it was read")

// Scan streams the selected routes of every table through visit, which gathers
// what it wants in a T. If the routes change under the dump, it starts again
// from a zero T.
func Scan[T any](ctx context.Context, c *Conn, filter Filter, visit func(*T, Entry)) (T, error) {
	families := []uint8{filter.Family}
	if filter.Family == 0 {
		families = []uint8{unix.AF_INET, unix.AF_INET6}
	}
	var zero T
	for range dumpAttempts {
		var state T
		var err error
		for i := 0; i < len(families) && err == nil; i++ {
			err = c.dump(ctx, Filter{families[i], filter.Protocol, filter.Table}, func(e Entry) { visit(&state, e) })
		}
		if err == nil {
			return state, nil
		}
		if !errors.Is(err, errInterrupted) {
			return zero, fmt.Errorf("reading routes: %w", err)
		}
	}
	return zero, errInterrupted
}

// dump reads to the end even when cancelled, or the rest would be taken for
// the answer to the socket's next request.
func (c *Conn) dump(ctx context.Context, filter Filter, visit func(Entry)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := c.send(appendMessage(nil, unix.RTM_GETROUTE, unix.NLM_F_DUMP, 0, func(b []byte) []byte {
		return append(b, filter.Family, 0, 0, 0, filter.Table, filter.Protocol, 0, 0, 0, 0, 0, 0)
	}))
	if err != nil {
		return err
	}
	return readDump(c.receive, filter.Family, visit)
}

func readDump(receive func() ([]syscall.NetlinkMessage, error), family uint8, visit func(Entry)) error {
	var verdict error
	for {
		messages, err := receive()
		if err != nil {
			return err
		}
		if len(messages) == 0 {
			return errors.New("the dump broke off")
		}
		for _, m := range messages {
			if m.Header.Flags&unix.NLM_F_DUMP_INTR != 0 {
				verdict = errInterrupted
			}
			switch m.Header.Type {
			case unix.RTM_NEWROUTE:
				// A kernel without the family answers with all the others.
				if m.Data[0] == family {
					visit(parseEntry(m.Data))
				}
			case unix.NLMSG_DONE, unix.NLMSG_ERROR:
				if errno, reason := refusal(m); errno != 0 {
					return errors.New(reason)
				}
				return verdict
			}
		}
	}
}

func parseEntry(b []byte) Entry {
	e := Entry{Table: uint32(b[4]), Protocol: b[5], Type: b[7], flags: native.Uint32(b[8:])}
	dst := netip.IPv6Unspecified()
	if b[0] == unix.AF_INET {
		dst = netip.IPv4Unspecified()
	}
	for kind, value := range attributes(b[unix.SizeofRtMsg:]) {
		switch kind {
		case unix.RTA_DST:
			dst, _ = netip.AddrFromSlice(value)
		case unix.RTA_GATEWAY:
			e.Hop.Gateway, _ = netip.AddrFromSlice(value)
		case unix.RTA_OIF:
			e.Hop.Ifindex = int(native.Uint32(value))
		case unix.RTA_TABLE:
			e.Table = native.Uint32(value)
		}
	}
	e.Prefix = netip.PrefixFrom(dst, int(b[1]))
	return e
}
