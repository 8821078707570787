package netconf

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

func init() { register[rule]("rule") }

// AddRule sends the frames from one source to another table. Undo deletes the
// rule, but the kernel keeps to its slower lookup for the namespace's life.
func (e *Editor) AddRule(source netip.Addr, table int) error {
	r := rule{source, table}
	if err := e.record(r); err != nil {
		return err
	}
	if err := netlink.RuleAdd(r.request()); err != nil {
		return fmt.Errorf("adding a FIB rule: %w", err)
	}
	return nil
}

type rule struct {
	Source netip.Addr
	Table  int
}

func (r rule) request() *netlink.Rule {
	request, bits := netlink.NewRule(), r.Source.BitLen()
	request.Src, request.Table = &net.IPNet{IP: r.Source.AsSlice(), Mask: net.CIDRMask(bits, bits)}, r.Table
	return request
}

func (r rule) undo() error {
	if err := netlink.RuleDel(r.request()); !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EAFNOSUPPORT) {
		return err
	}
	return nil
}
