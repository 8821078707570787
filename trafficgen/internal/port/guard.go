package port

import (
	"context"
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/internal/rtnl"
)

// HostUse says what the host itself relies on the port for, such as "the
// address 192.0.2.1/24 (on br0)". It returns "" for a port that is free.
func (p Port) HostUse() (string, error) {
	links, err := rtnl.Links()
	if err != nil {
		return "", err
	}
	stack := stackedOn(p.Index, links)
	describe := func(use string, index int) string {
		if index == p.Index {
			return use
		}
		return fmt.Sprintf("%s (on %s)", use, stack[index])
	}

	exit, err := defaultRouteExit(stack)
	if err != nil {
		return "", err
	}
	if exit != 0 {
		return describe("default route", exit), nil
	}
	addresses, err := rtnl.Addresses()
	for _, a := range addresses {
		automatic := a.Prefix.Addr().Is6() && a.Prefix.Addr().IsLinkLocalUnicast()
		if stack[a.Link] != "" && !automatic {
			return describe("address "+a.Prefix.String(), a.Link), nil
		}
	}
	return "", err
}

// stackedOn returns the names, by index, of a link and of all whose frames
// leave through it: its bridge or bond, its VLANs, and theirs.
func stackedOn(index int, links []rtnl.Link) map[int]string {
	stack := map[int]string{}
	var climb func(index int)
	climb = func(index int) {
		i := slices.IndexFunc(links, func(l rtnl.Link) bool { return l.Index == index })
		if i < 0 || stack[index] != "" {
			return
		}
		stack[index] = links[i].Name
		climb(links[i].Master)
		for _, l := range links {
			if l.Parent == index && l.Kind != "veth" { // a veth names its peer as parent
				climb(l.Index)
			}
		}
	}
	climb(index)
	return stack
}

// defaultRouteExit returns one of the links that a default route of any table uses, or 0.
func defaultRouteExit(links map[int]string) (int, error) {
	return rtnl.Scan(context.Background(), rtnl.Filter{}, func(exit *int, route rtnl.Entry) {
		if route.Prefix.Bits() != 0 || *exit != 0 {
			return
		}
		for index := range links {
			if route.Uses(index) {
				*exit = index
			}
		}
	})
}
