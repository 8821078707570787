package bed

import (
	"context"
	"errors"
	"os/exec"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/guest"
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/profiles"
)

// vm boots the router as a guest with a rocker switch, whose ports are taps in
// the tester's namespace.
type vm struct{ image *guest.Image }

func prepareVM(ctx context.Context, spec profiles.Bed, progress func(string)) (Builder, error) {
	image, err := guest.Prepare(ctx, guest.Options{Kernel: spec.Kernel, Progress: progress})
	return vm{image}, err
}

func (vm) SideBySide() bool { return false }

func (v vm) build(ctx context.Context, b *Bed, routers int) error {
	if routers != 1 {
		return errors.New("a guest is one router")
	}
	module, err := v.image.LookupModule()
	if err != nil {
		return err
	}
	r := &Router{
		Ports:    offload.Ports{Ingress: "eth0", Egress: "eth1", MTU: b.mtu},
		TesterTX: "tx0", TesterRX: "rx0", LookupModule: module,
	}
	machine, err := guest.Boot(ctx,
		guest.Machine{Image: v.image, Init: self, InitName: agent.Name, Taps: []string{r.TesterTX, r.TesterRX}},
		func(qemu *exec.Cmd) (func() error, error) { return start(qemu, b.testerPID) })
	if err != nil {
		return err
	}
	b.closers = append(b.closers, machine.Close)
	r.Agent, r.Monitor = agent.NewClient(machine.Stream(), machine.Console), machine.Monitor

	// The switch is emulated even where KVM runs the CPU.
	b.Routers, b.Cores, b.Emulated, b.CPU = []*Router{r}, 1, true, machine.CPU()
	return b.Tester.RaisePorts(ctx,
		agent.TesterPort{Name: r.TesterTX, MTU: b.mtu},
		agent.TesterPort{Name: r.TesterRX, MTU: b.mtu})
}
