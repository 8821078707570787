package rtnl

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"
)

var native = binary.NativeEndian

// rtaNexthopID is RTA_NH_ID, which x/sys does not define.
const rtaNexthopID = 30

// A Route sends a prefix somewhere.
type Route struct {
	Prefix netip.Prefix
	Table  uint8  // zero is the main table
	Metric uint32 // zero is the family's default
	Via    Via
}

// Via is where a route leads: to a nexthop object, or else to its own next
// hops. More than one next hop is ECMP.
type Via struct {
	Object uint32
	Hops   []NextHop
}

// A NextHop is a port and, unless the destination is on that link, a gateway.
type NextHop struct {
	Ifindex int
	Gateway netip.Addr
}

func (r Route) table() uint8 {
	if r.Table == 0 {
		return unix.RT_TABLE_MAIN
	}
	return r.Table
}

// Family returns unix.AF_INET or unix.AF_INET6.
func Family(a netip.Addr) uint8 {
	if a.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

// appendMessage appends a netlink request whose body is written by body.
func appendMessage(b []byte, kind, flags uint16, seq uint32, body func([]byte) []byte) []byte {
	start := len(b)
	b = native.AppendUint32(b, 0)
	b = native.AppendUint16(b, kind)
	b = native.AppendUint16(b, unix.NLM_F_REQUEST|flags)
	b = native.AppendUint32(b, seq)
	b = body(native.AppendUint32(b, 0))
	native.PutUint32(b[start:], uint32(len(b)-start))
	return b
}

// appendRoute appends the body of a request to add or delete r.
func appendRoute(b []byte, r Route, scope uint8) []byte {
	dst := r.Prefix.Addr()
	b = append(b, Family(dst), uint8(r.Prefix.Bits()), 0, 0, r.table(), Protocol, scope, unix.RTN_UNICAST)
	b = native.AppendUint32(b, 0) // rtm_flags
	b = appendAddr(b, unix.RTA_DST, dst)
	if r.Metric != 0 {
		b = appendUint32(b, unix.RTA_PRIORITY, r.Metric)
	}

	switch hops := r.Via.Hops; {
	case r.Via.Object != 0:
		b = appendUint32(b, rtaNexthopID, r.Via.Object)
	case len(hops) == 1:
		b = appendUint32(b, unix.RTA_OIF, uint32(hops[0].Ifindex))
		b = appendAddr(b, unix.RTA_GATEWAY, hops[0].Gateway)
	case len(hops) > 1:
		b = appendMultipath(b, hops)
	}
	return b
}

func appendMultipath(b []byte, hops []NextHop) []byte {
	start := len(b)
	b = appendAttrHeader(b, unix.RTA_MULTIPATH, 0)
	for _, hop := range hops {
		hopStart := len(b)
		b = native.AppendUint32(b, 0) // rtnh_len, rtnh_flags, rtnh_hops
		b = native.AppendUint32(b, uint32(hop.Ifindex))
		b = appendAddr(b, unix.RTA_GATEWAY, hop.Gateway)
		native.PutUint16(b[hopStart:], uint16(len(b)-hopStart))
	}
	native.PutUint16(b[start:], uint16(len(b)-start))
	return b
}

func appendAttrHeader(b []byte, kind uint16, size int) []byte {
	return native.AppendUint16(native.AppendUint16(b, uint16(unix.SizeofRtAttr+size)), kind)
}

func appendUint32(b []byte, kind uint16, v uint32) []byte {
	return native.AppendUint32(appendAttrHeader(b, kind, 4), v)
}

// appendAddr appends nothing for the zero address.
func appendAddr(b []byte, kind uint16, a netip.Addr) []byte {
	if !a.IsValid() {
		return b
	}
	size, bytes := a.BitLen()/8, a.As16()
	return append(appendAttrHeader(b, kind, size), bytes[16-size:]...)
}

func appendString(b []byte, kind uint16, s string) []byte {
	b = append(appendAttrHeader(b, kind, len(s)+1), s...)
	return append(b, make([]byte, 4-len(s)%4)...) // a NUL and the padding
}
