package netconf

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// AddAddress gives a port an address that is usable at once. One that the port
// has already is left alone, and so is not removed by Undo.
func (e *Editor) AddAddress(port string, prefix netip.Prefix) error {
	link, err := findPort(port)
	if err != nil {
		return err
	}
	a := address{port, prefix}
	existing, err := listAddresses(link)
	if err != nil {
		return fmt.Errorf("listing the addresses of %s: %w", port, err)
	}
	if slices.ContainsFunc(existing, a.netlink().Equal) {
		return nil
	}
	if err := e.record(a); err != nil {
		return err
	}
	if err := netlink.AddrAdd(link, a.netlink()); err != nil {
		return fmt.Errorf("adding %s to %s: %w", prefix, port, err)
	}
	return nil
}

type address struct {
	Port   string
	Prefix netip.Prefix
}

func (a address) netlink() *netlink.Addr {
	ip := a.Prefix.Addr()
	return &netlink.Addr{
		IPNet: &net.IPNet{IP: ip.AsSlice(), Mask: net.CIDRMask(a.Prefix.Bits(), ip.BitLen())},
		Flags: unix.IFA_F_NODAD,
	}
}

func (a address) undo() error {
	return ifPresent(a.Port, func(link netlink.Link) error {
		if err := netlink.AddrDel(link, a.netlink()); err != nil && !errors.Is(err, unix.EADDRNOTAVAIL) {
			return fmt.Errorf("removing %s from %s: %w", a.Prefix, a.Port, err)
		}
		return nil
	})
}

// AddNeighbour adds a permanent neighbour, so that no ARP or ND is needed for it.
// One that an earlier call added is no obstacle.
func (e *Editor) AddNeighbour(port string, ip netip.Addr, mac net.HardwareAddr) error {
	link, err := findPort(port)
	if err != nil {
		return err
	}
	existing, err := netlink.NeighList(link.Attrs().Index, netlink.FAMILY_ALL)
	if err != nil {
		return fmt.Errorf("listing the neighbours of %s: %w", port, err)
	}
	ours := slices.ContainsFunc(e.steps, func(s step) bool { n, ok := s.(neighbour); return ok && n == neighbour{port, ip} })
	if !ours && slices.ContainsFunc(existing, func(n netlink.Neigh) bool {
		return n.State == netlink.NUD_PERMANENT && n.IP.Equal(ip.AsSlice())
	}) {
		return fmt.Errorf("%s has a permanent neighbour %s already", port, ip)
	}
	if err := e.record(neighbour{port, ip}); err != nil {
		return err
	}
	err = netlink.NeighSet(&netlink.Neigh{
		LinkIndex: link.Attrs().Index, State: netlink.NUD_PERMANENT, IP: ip.AsSlice(), HardwareAddr: mac,
	})
	if err != nil {
		return fmt.Errorf("adding neighbour %s to %s: %w", ip, port, err)
	}
	return nil
}

type neighbour struct {
	Port string
	IP   netip.Addr
}

func (n neighbour) undo() error {
	return ifPresent(n.Port, func(link netlink.Link) error {
		err := netlink.NeighDel(&netlink.Neigh{LinkIndex: link.Attrs().Index, IP: n.IP.AsSlice()})
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("removing neighbour %s from %s: %w", n.IP, n.Port, err)
		}
		return nil
	})
}
