package testbed

import (
	"context"
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/offload"
)

// Namespaces gives each router a network namespace and two veth pairs.
type Namespaces struct{}

// Kind implements Builder.
func (Namespaces) Kind() string { return "namespaces" }

// SideBySide implements Builder.
func (Namespaces) SideBySide() bool { return true }

// Changes implements Builder.
func (Namespaces) Changes(o Order) []string {
	return []string{fmt.Sprintf("make %d private network namespaces, joined by veths", o.Routers+1)}
}

// Open implements Builder.
func (Namespaces) Open(ctx context.Context, o Order) (*Bed, error) {
	return build(func(b *Bed) error { return b.joinNamespaces(ctx, o, b.spawn) })
}

// Close implements Builder.
func (Namespaces) Close(context.Context) error { return nil }

// joinNamespaces spawns the tester and the routers, here or in a guest.
func (b *Bed) joinNamespaces(ctx context.Context, o Order, spawn func(context.Context) (*agent.Client, int, error)) error {
	tester, testerPID, err := spawn(ctx)
	if err != nil {
		return err
	}
	b.Tester, b.DirectTX, b.DirectRX = tester, "direct-tx", "direct-rx"
	b.Cores = 1 // a veth forwards on the sender's

	// Only XDP needs GRO, but every path must get the same tester.
	cables := []agent.Veth{{Name: b.DirectTX, Peer: b.DirectRX, PeerPID: testerPID}}
	ports := []agent.TesterPort{{Name: b.DirectTX, MTU: o.MTU}, {Name: b.DirectRX, MTU: o.MTU, GRO: true}}
	for i := range o.Routers {
		r := &Router{
			Ports:    offload.Ports{Ingress: "in", Egress: "out", MTU: o.MTU},
			TesterTX: fmt.Sprint("tx", i), TesterRX: fmt.Sprint("rx", i),
		}
		if r.Agent, r.PID, err = spawn(ctx); err != nil {
			return err
		}
		b.Routers = append(b.Routers, r)
		cables = append(cables,
			agent.Veth{Name: r.TesterTX, Peer: r.Ports.Ingress, PeerPID: r.PID},
			agent.Veth{Name: r.TesterRX, Peer: r.Ports.Egress, PeerPID: r.PID})
		ports = append(ports,
			agent.TesterPort{Name: r.TesterTX, MTU: o.MTU},
			agent.TesterPort{Name: r.TesterRX, MTU: o.MTU, GRO: true})
	}
	for _, cable := range cables {
		if err := tester.AddVeth(ctx, cable); err != nil {
			return err
		}
	}
	return tester.RaisePorts(ctx, ports...)
}
