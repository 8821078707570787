package offload

import (
	"errors"
	"fmt"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	trapPriority = 5 // between those of the two flower paths
	actionTrap   = netlink.TcAct(8)
)

// trapFilter has a switch hand the CPU every frame for the router, before it
// looks any route up. The routes stay in hardware meanwhile.
func (r *Router) trapFilter() *netlink.Flower {
	return &netlink.Flower{
		FilterAttrs: netlink.FilterAttrs{
			LinkIndex: r.ingressPort, Parent: netlink.HANDLE_MIN_INGRESS, Priority: trapPriority, Protocol: unix.ETH_P_ALL, Handle: 1,
		},
		DestMac: r.device.MAC[:],
		SkipSw:  true,
		Actions: []netlink.Action{&netlink.GenericAction{ActionAttrs: netlink.ActionAttrs{Action: actionTrap}}},
	}
}

// trap installs that filter, which Close removes with the qdisc.
func (r *Router) trap(filter *netlink.Flower) error {
	if err := r.editor.AddIngressQdisc(r.ports.Ingress); err != nil {
		return err
	}
	if err := netlink.FilterAdd(filter); err != nil && !errors.Is(err, unix.EEXIST) {
		refusal := unsupported(fmt.Sprintf("the switch refuses the flower rule that would hand its frames to the CPU: %v", err))
		return errors.Join(refusal, r.editor.RemoveIdleIngressQdisc(r.ports.Ingress))
	}
	return nil
}

func (r *Router) endTrap() error {
	// EINVAL is the answer where there is no qdisc.
	if err := netlink.FilterDel(r.trapFilter()); err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EINVAL) {
		return fmt.Errorf("removing the rule that hands frames to the CPU: %w", err)
	}
	return r.editor.RemoveIdleIngressQdisc(r.ports.Ingress)
}
