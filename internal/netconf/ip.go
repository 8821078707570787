package netconf

import (
	"context"
	"fmt"
	"iter"
	"net"
	"net/netip"
	"slices"

	"github.com/jsimonetti/rtnetlink/v2"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/rtnl"
)

// AddAddress gives a port an address that is usable at once. One that the port
// has already is left alone, and so is not removed by Undo.
func (e *Editor) AddAddress(port string, prefix netip.Prefix) error {
	link, err := rtnl.LinkByName(port)
	if err != nil {
		return err
	}
	existing, err := rtnl.Addresses()
	if err != nil || slices.ContainsFunc(existing, func(a rtnl.Address) bool { return a.Link == link.Index && a.Prefix == prefix }) {
		return err
	}
	a := address{port, prefix}
	if err := e.Record(a); err != nil {
		return err
	}
	return wrap(rtnl.Do(unix.RTM_NEWADDR, rtnl.Create, a.message(link)), "adding %s to %s", prefix, port)
}

type address struct {
	Port   string
	Prefix netip.Prefix
}

func (a address) message(link rtnl.Link) *rtnetlink.AddressMessage {
	ip := a.Prefix.Addr()
	return &rtnetlink.AddressMessage{
		Family: rtnl.Family(ip), PrefixLength: uint8(a.Prefix.Bits()), Index: uint32(link.Index),
		Attributes: &rtnetlink.AddressAttributes{Address: ip.AsSlice(), Local: ip.AsSlice(), Flags: unix.IFA_F_NODAD},
	}
}

func (a address) Undo() error {
	return IfPresent(a.Port, func(link rtnl.Link) error {
		return wrap(ignore(rtnl.Do(unix.RTM_DELADDR, 0, a.message(link)), unix.EADDRNOTAVAIL), "removing %s from %s", a.Prefix, a.Port)
	})
}

// AddNeighbour adds a permanent neighbour, so that no ARP or ND is needed for it.
// One that an earlier call added is no obstacle.
func (e *Editor) AddNeighbour(port string, ip netip.Addr, mac net.HardwareAddr) error {
	link, err := rtnl.LinkByName(port)
	if err != nil {
		return err
	}
	existing, err := link.Neighbours(rtnl.Family(ip), 0)
	if err != nil {
		return err
	}
	n := neighbour{port, ip}
	taken := slices.ContainsFunc(existing, func(old rtnl.Neighbour) bool { return old.Permanent && old.IP == ip })
	if taken && !slices.Contains(Recorded[neighbour](e), n) {
		return fmt.Errorf("%s has a permanent neighbour %s already", port, ip)
	}
	if err := e.Record(n); err != nil {
		return err
	}
	err = rtnl.Do(unix.RTM_NEWNEIGH, unix.NLM_F_CREATE|unix.NLM_F_REPLACE, n.message(link, mac))
	return wrap(err, "adding neighbour %s to %s", ip, port)
}

type neighbour struct {
	Port string
	IP   netip.Addr
}

func (n neighbour) message(link rtnl.Link, mac net.HardwareAddr) *rtnetlink.NeighMessage {
	return &rtnetlink.NeighMessage{
		Family: uint16(rtnl.Family(n.IP)), Index: uint32(link.Index), State: unix.NUD_PERMANENT,
		Attributes: &rtnetlink.NeighAttributes{Address: n.IP.AsSlice(), LLAddress: mac},
	}
}

func (n neighbour) Undo() error {
	return IfPresent(n.Port, func(link rtnl.Link) error {
		return wrap(ignore(rtnl.Do(unix.RTM_DELNEIGH, 0, n.message(link, nil)), unix.ENOENT), "removing neighbour %s from %s", n.IP, n.Port)
	})
}

// AddRule sends the frames from one source to another table. Undo deletes the
// rule, but the kernel keeps to its slower lookup for the namespace's life.
func (e *Editor) AddRule(source netip.Addr, table int) error {
	r := rule{source, table}
	if err := e.Record(r); err != nil {
		return err
	}
	return wrap(rtnl.Do(unix.RTM_NEWRULE, rtnl.Create, r.message()), "adding a FIB rule")
}

type rule struct {
	Source netip.Addr
	Table  int
}

func (r rule) message() *rtnetlink.RuleMessage {
	return &rtnetlink.RuleMessage{
		Family: rtnl.Family(r.Source), SrcLength: uint8(r.Source.BitLen()), Action: unix.FR_ACT_TO_TBL,
		Attributes: &rtnetlink.RuleAttributes{Src: new(net.IP(r.Source.AsSlice())), Table: new(uint32(r.Table))},
	}
}

func (r rule) Undo() error {
	return ignore(rtnl.Do(unix.RTM_DELRULE, 0, r.message()), unix.ENOENT, unix.EAFNOSUPPORT, unix.EOPNOTSUPP)
}

// AddRoutes installs routes. They need no record each, as they carry our
// protocol number: Undo removes all that do.
func (e *Editor) AddRoutes(ctx context.Context, conn *rtnl.Conn, routes iter.Seq[rtnl.Route]) (rtnl.Outcome, error) {
	if err := e.Record(ourRoutes{}); err != nil {
		return rtnl.Outcome{}, err
	}
	return conn.Add(ctx, routes)
}

type ourRoutes struct{}

func (ourRoutes) Undo() error {
	_, err := rtnl.Flush(context.Background())
	return err
}
