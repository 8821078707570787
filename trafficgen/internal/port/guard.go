package port

import (
	"fmt"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// HostUse says what the host itself relies on the port for, such as "the
// address 192.0.2.1/24 (on br0)". It returns "" for a port that is free.
func (p Port) HostUse() (string, error) {
	links, err := retry(netlink.LinkList)
	if err != nil {
		return "", fmt.Errorf("listing links: %w", err)
	}
	stack := stackedOn(p.Index, links)
	describe := func(use string, index int) string {
		if index == p.Index {
			return use
		}
		return fmt.Sprintf("%s (on %s)", use, stack[index])
	}

	exits, err := retry(defaultRouteExits)
	if err != nil {
		return "", fmt.Errorf("listing routes: %w", err)
	}
	for _, index := range exits {
		if stack[index] != "" {
			return describe("default route", index), nil
		}
	}

	addrs, err := retry(func() ([]netlink.Addr, error) { return netlink.AddrList(nil, netlink.FAMILY_ALL) })
	if err != nil {
		return "", fmt.Errorf("listing addresses: %w", err)
	}
	for _, a := range addrs {
		automatic := a.IP.To4() == nil && a.IP.IsLinkLocalUnicast()
		if stack[a.LinkIndex] != "" && !automatic {
			return describe("address "+a.IPNet.String(), a.LinkIndex), nil
		}
	}
	return "", nil
}

// stackedOn returns the names, by index, of a link and of all whose frames
// leave through it: its bridge or bond, its VLANs, and theirs.
func stackedOn(index int, links []netlink.Link) map[int]string {
	stack := map[int]string{}
	var climb func(index int)
	climb = func(index int) {
		i := slices.IndexFunc(links, func(l netlink.Link) bool { return l.Attrs().Index == index })
		if i < 0 || stack[index] != "" {
			return
		}
		stack[index] = links[i].Attrs().Name
		climb(links[i].Attrs().MasterIndex)
		for _, l := range links {
			// A veth names its peer as parent, and a parent may be in another namespace.
			if a := l.Attrs(); a.ParentIndex == index && l.Type() != "veth" && a.NetNsID < 0 {
				climb(a.Index)
			}
		}
	}
	climb(index)
	return stack
}

// defaultRouteExits returns the links that a default route of any table uses.
func defaultRouteExits() ([]int, error) {
	var exits []int
	anyTable := &netlink.Route{Table: unix.RT_TABLE_UNSPEC}
	err := netlink.RouteListFilteredIter(netlink.FAMILY_ALL, anyTable, netlink.RT_FILTER_TABLE, func(r netlink.Route) bool {
		if r.Dst != nil {
			if length, _ := r.Dst.Mask.Size(); length != 0 {
				return true
			}
		}
		exits = append(exits, r.LinkIndex)
		for _, hop := range r.MultiPath {
			exits = append(exits, hop.LinkIndex)
		}
		return true
	})
	return exits, err
}
