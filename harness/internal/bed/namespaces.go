package bed

import (
	"context"
	"fmt"

	"github.com/vishvananda/netlink"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/offload"
)

// namespaces gives each router a network namespace and two veth pairs.
type namespaces struct{}

func (namespaces) SideBySide() bool { return true }

func (namespaces) build(ctx context.Context, b *Bed, routers int) error {
	b.Cores = 1 // a veth forwards on the sender's
	b.DirectTX, b.DirectRX = "direct-tx", "direct-rx"
	if err := b.cable(b.DirectTX, b.DirectRX, b.testerPID); err != nil {
		return err
	}
	if err := b.raiseVeths(ctx, b.DirectTX, b.DirectRX); err != nil {
		return err
	}

	for i := range routers {
		client, pid, err := b.spawnAgent()
		if err != nil {
			return err
		}
		r := &Router{
			Agent: client, PID: pid,
			Ports:    offload.Ports{Ingress: "in", Egress: "out", MTU: b.mtu},
			TesterTX: fmt.Sprint("tx", i), TesterRX: fmt.Sprint("rx", i),
		}
		if err := b.cable(r.TesterTX, r.Ports.Ingress, pid); err != nil {
			return err
		}
		if err := b.cable(r.TesterRX, r.Ports.Egress, pid); err != nil {
			return err
		}
		if err := b.raiseVeths(ctx, r.TesterTX, r.TesterRX); err != nil {
			return err
		}
		b.Routers = append(b.Routers, r)
	}
	return nil
}

// raiseVeths turns GRO on. Only XDP needs it, but every path must get the same tester.
func (b *Bed) raiseVeths(ctx context.Context, tx, rx string) error {
	return b.Tester.RaisePorts(ctx, agent.TesterPort{Name: tx, MTU: b.mtu}, agent.TesterPort{Name: rx, MTU: b.mtu, GRO: true})
}

// cable makes a veth pair whose ends are born in their namespaces, so that
// neither ever shows on the host.
func (b *Bed) cable(testerPort, peerPort string, peerPID int) error {
	veth := netlink.NewVeth(netlink.NewLinkAttrs())
	veth.Name, veth.PeerName, veth.PeerNamespace = testerPort, peerPort, netlink.NsPid(peerPID)
	if err := <-onThread(b.testerPID, func() error { return netlink.LinkAdd(veth) }); err != nil {
		return fmt.Errorf("making a veth pair: %w", err)
	}
	return nil
}
