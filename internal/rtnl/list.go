package rtnl

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/nlattr"
)

// list dumps one kind of object. Each answer begins with the request's header.
func list[T any](what string, kind uint16, request []byte, parse func([]byte) T) (all []T, err error) {
	answers, err := execute(kind, unix.NLM_F_DUMP, request)
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", what, err)
	}
	for _, b := range answers {
		all = append(all, parse(b))
	}
	return all, nil
}

func parseAddr(b []byte) netip.Addr {
	addr, _ := netip.AddrFromSlice(b) // not valid if absent
	return addr
}

// An Address is one of a link's.
type Address struct {
	Prefix netip.Prefix
	Flags  uint32 // unix.IFA_F_*
	Link   int    // its index
}

// Addresses lists the IP addresses of all links.
func Addresses() ([]Address, error) {
	all, err := list("addresses", unix.RTM_GETADDR, make([]byte, unix.SizeofIfAddrmsg), func(b []byte) Address {
		a := nlattr.Attrs(b[unix.SizeofIfAddrmsg:])
		local := cmp.Or(parseAddr(a.Get(unix.IFA_LOCAL)), parseAddr(a.Get(unix.IFA_ADDRESS))) // the second may be a peer's
		return Address{netip.PrefixFrom(local, int(b[1])), uint32(a.Uint(unix.IFA_FLAGS)), int(native.Uint32(b[4:]))}
	})
	return slices.DeleteFunc(all, func(a Address) bool { return !a.Prefix.IsValid() }), err
}

// A Neighbour is an entry of the ARP, ND or forwarding table.
type Neighbour struct {
	IP        netip.Addr
	MAC       net.HardwareAddr
	Permanent bool
	link      int
}

// Neighbours lists the link's. The family is unix.AF_BRIDGE for its MAC entries,
// and the flags are unix.NTF_PROXY for proxy entries.
func (l Link) Neighbours(family, flags uint8) ([]Neighbour, error) {
	header := [unix.SizeofNdMsg]byte{0: family, 10: flags}
	all, err := list("the neighbours of "+l.Name, unix.RTM_GETNEIGH, header[:], func(b []byte) Neighbour {
		a, permanent := nlattr.Attrs(b[len(header):]), native.Uint16(b[8:])&unix.NUD_PERMANENT != 0
		return Neighbour{parseAddr(a.Get(unix.NDA_DST)), net.HardwareAddr(a.Get(unix.NDA_LLADDR)), permanent, int(native.Uint32(b[4:]))}
	})
	return slices.DeleteFunc(all, func(n Neighbour) bool { return n.link != l.Index }), err
}

// A Rule is a FIB rule.
type Rule struct{ Priority, Table int }

// Rules lists those of a family.
func Rules(family uint8) ([]Rule, error) {
	header := [unix.SizeofRtMsg]byte{0: family} // struct fib_rule_hdr has the same layout
	return list("rules", unix.RTM_GETRULE, header[:], func(b []byte) Rule {
		a := nlattr.Attrs(b[len(header):])
		return Rule{int(a.Uint(unix.FRA_PRIORITY)), int(a.Uint(unix.FRA_TABLE))}
	})
}

// The parents of qdiscs and filters, from linux/pkt_sched.h.
const (
	ParentRoot    = 0xffffffff
	ParentIngress = 0xfffffff1 // of an ingress or clsact qdisc
	IngressFilter = 0xfffffff2 // of the filters in one
)

// TcMsg is struct tcmsg, the header of messages about qdiscs, chains and filters.
type TcMsg struct {
	_                             uint32
	Ifindex, Handle, Parent, Info uint32
}

// SizeofTcMsg is where the attributes begin.
const SizeofTcMsg = 20

// ParseTcMsg reads the header of a message that has one.
func ParseTcMsg(b []byte) TcMsg {
	return TcMsg{Ifindex: native.Uint32(b[4:]), Handle: native.Uint32(b[8:]), Parent: native.Uint32(b[12:]), Info: native.Uint32(b[16:])}
}

// Bytes encodes the header.
func (m TcMsg) Bytes() []byte {
	b, _ := binary.Append(nil, native, m) // its size is fixed
	return b
}

// A Qdisc is a queueing discipline.
type Qdisc struct {
	TcMsg
	Kind string
}

// MarshalBinary encodes a request to add or delete a qdisc that has no options.
func (q Qdisc) MarshalBinary() ([]byte, error) {
	return appendString(q.Bytes(), unix.TCA_KIND, q.Kind), nil
}

// Qdiscs lists those of the link.
func (l Link) Qdiscs() ([]Qdisc, error) {
	all, err := list("the qdiscs of "+l.Name, unix.RTM_GETQDISC, TcMsg{}.Bytes(), func(b []byte) Qdisc {
		return Qdisc{ParseTcMsg(b), nlattr.Attrs(b[SizeofTcMsg:]).Text(unix.TCA_KIND)}
	})
	return slices.DeleteFunc(all, func(q Qdisc) bool { return int(q.Ifindex) != l.Index }), err
}

// HasIngressFilters reports whether the link's ingress qdisc holds any chain.
func (l Link) HasIngressFilters() (bool, error) {
	request := TcMsg{Ifindex: uint32(l.Index), Parent: IngressFilter}.Bytes()
	chains, err := list("the filter chains of "+l.Name, unix.RTM_GETCHAIN, request, ParseTcMsg)
	return len(chains) > 0, err
}
