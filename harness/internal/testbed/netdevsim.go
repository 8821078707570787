package testbed

import (
	"context"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/offload"
)

// Netdevsim is the kernel's simulated switch. It takes routes and forwards nothing.
const Netdevsim = "netdevsim"

// simulator makes a bed whose tester has no ports.
func (v *VM) simulator(ctx context.Context, b *Bed, o Order) error {
	machine, err := v.boot(ctx, b, o, 0)
	if err != nil {
		return err
	}
	client := agent.NewClient(machine.Stream(), machine.Console)
	ports, err := client.AddNetdevsim(ctx)
	if err != nil {
		return err
	}
	b.Tester, b.Emulated = client, true
	b.Routers = []*Router{{Agent: client, Ports: offload.Ports{Ingress: ports[0], Egress: ports[1], MTU: o.MTU}}}
	return nil
}
