package netconf

import (
	"errors"

	"github.com/vishvananda/netlink"
)

// whole repeats a listing that the kernel's own changes have interrupted, as
// they do for a while after a port comes up.
func whole[T any](list func() ([]T, error)) (all []T, err error) {
	for range 20 {
		if all, err = list(); !errors.Is(err, netlink.ErrDumpInterrupted) {
			break
		}
	}
	return all, err
}

func listLinks() ([]netlink.Link, error) { return whole(netlink.LinkList) }

func listAddresses(link netlink.Link) ([]netlink.Addr, error) {
	return whole(func() ([]netlink.Addr, error) { return netlink.AddrList(link, netlink.FAMILY_ALL) })
}
