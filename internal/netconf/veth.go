package netconf

import (
	"fmt"

	"github.com/vishvananda/netlink"
)

func init() { register[madeLink]("made-link") }

// AddDeadLink makes a link that is up and has no carrier, and returns its index.
func (e *Editor) AddDeadLink(name string) (int, error) {
	if _, err := findPort(name); err == nil {
		return 0, fmt.Errorf("a link is called %s already", name)
	}
	if err := e.record(madeLink{name}); err != nil {
		return 0, err
	}
	veth := netlink.NewVeth(netlink.NewLinkAttrs())
	veth.Name, veth.PeerName = name, name+"-peer"
	if err := netlink.LinkAdd(veth); err != nil {
		return 0, fmt.Errorf("making a veth pair: %w", err)
	}
	return veth.Index, netlink.LinkSetUp(veth)
}

type madeLink struct{ Name string }

func (l madeLink) undo() error { return ifPresent(l.Name, netlink.LinkDel) }
