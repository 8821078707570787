package netconf

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

func init() { register[ingressQdisc]("ingress-qdisc") }

// AddIngressQdisc lets a port take tc filters, unless an earlier call has done so.
// They need no record each, as Undo removes them with the qdisc. For that reason
// a port with someone else's ingress or clsact qdisc is refused.
func (e *Editor) AddIngressQdisc(port string) error {
	link, err := findPort(port)
	if err != nil {
		return err
	}
	qdiscs, err := netlink.QdiscList(link)
	if err != nil {
		return fmt.Errorf("listing the qdiscs of %s: %w", port, err)
	}
	if i := slices.IndexFunc(qdiscs, func(q netlink.Qdisc) bool { return q.Attrs().Parent == netlink.HANDLE_INGRESS }); i >= 0 {
		if e.addedIngressQdisc(port) {
			return nil
		}
		return fmt.Errorf("%s has a qdisc of its own for filters (%s)", port, qdiscs[i].Type())
	}
	if err := e.record(ingressQdisc{port}); err != nil {
		return err
	}
	if err := netlink.QdiscAdd(ingressOf(link)); err != nil {
		return fmt.Errorf("adding an ingress qdisc to %s: %w", port, err)
	}
	return nil
}

// RemoveIdleIngressQdisc removes what AddIngressQdisc added, if it holds no
// filter. Even an empty one costs each frame a few instructions.
func (e *Editor) RemoveIdleIngressQdisc(port string) error {
	if !e.addedIngressQdisc(port) {
		return nil
	}
	return ifPresent(port, func(link netlink.Link) error {
		chains, err := netlink.ChainList(link, netlink.HANDLE_MIN_INGRESS)
		if err != nil {
			return fmt.Errorf("listing the filter chains of %s: %w", port, err)
		}
		if len(chains) > 0 {
			return nil
		}
		return ingressQdisc{port}.undo()
	})
}

func (e *Editor) addedIngressQdisc(port string) bool {
	return slices.ContainsFunc(e.steps, func(s step) bool {
		q, ok := s.(ingressQdisc)
		return ok && q.Port == port
	})
}

type ingressQdisc struct{ Port string }

func (q ingressQdisc) undo() error {
	return ifPresent(q.Port, func(link netlink.Link) error {
		// EINVAL is the answer both for another kind of qdisc and for one deleted before.
		err := netlink.QdiscDel(ingressOf(link))
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EINVAL) {
			return fmt.Errorf("removing the ingress qdisc of %s: %w", q.Port, err)
		}
		return nil
	})
}

func ingressOf(link netlink.Link) netlink.Qdisc {
	return &netlink.Ingress{QdiscAttrs: netlink.QdiscAttrs{
		LinkIndex: link.Attrs().Index, Parent: netlink.HANDLE_INGRESS, Handle: netlink.MakeHandle(0xffff, 0),
	}}
}
