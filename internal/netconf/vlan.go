package netconf

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

func init() { register[vlan]("vlan") }

// AddVLAN makes the device for a VLAN on a port, unless an earlier call has.
func (e *Editor) AddVLAN(name, port string, id int) error {
	parent, err := findPort(port)
	if err != nil {
		return err
	}
	if _, err := netlink.LinkByName(name); err == nil {
		if slices.ContainsFunc(e.steps, func(s step) bool { v, ok := s.(vlan); return ok && v.Name == name }) {
			return nil
		}
		return fmt.Errorf("there is a device called %s already", name)
	}
	if err := e.record(vlan{name}); err != nil {
		return err
	}
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.ParentIndex = name, parent.Attrs().Index
	err = netlink.LinkAdd(&netlink.Vlan{LinkAttrs: attrs, VlanId: id})
	if errors.Is(err, unix.EOPNOTSUPP) {
		return fmt.Errorf("adding VLAN %d to %s, which needs the kernel's 8021q module: %w", id, port, err)
	}
	if err != nil {
		return fmt.Errorf("adding VLAN %d to %s: %w", id, port, err)
	}
	return nil
}

type vlan struct{ Name string }

func (v vlan) undo() error {
	return ifPresent(v.Name, func(link netlink.Link) error {
		if err := netlink.LinkDel(link); err != nil {
			return fmt.Errorf("removing %s: %w", v.Name, err)
		}
		return nil
	})
}
