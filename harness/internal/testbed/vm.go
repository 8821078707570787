package testbed

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/process"
	"github.com/fwdbench/fwdbench/internal/guest"
	"github.com/fwdbench/fwdbench/kmod"
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/profiles"
)

// A VM boots the router as a guest, whose ports are taps in the tester's
// namespace. With the device "veth" the tester is inside the guest too.
type VM struct {
	device  string
	count   bool
	modules []string
	images  map[string]*guest.Image // by kernel
}

// NewVM returns a VM that can tell its Changes. It needs Prepare before Open.
func NewVM(p *profiles.Profile, device string) *VM {
	v := &VM{device: device, count: p.CountInstructions, images: map[string]*guest.Image{}}
	if slices.ContainsFunc(p.Paths, func(path profiles.PathSpec) bool { kind, _ := offload.KindOf(path.Kind); return kind.UsesTC }) {
		v.modules = guest.FlowerModules
	}
	if device == Netdevsim {
		v.modules = []string{"netdevsim"}
	}
	return v
}

// Prepare fetches and checks what the boots need, and changes nothing but a cache.
func (v *VM) Prepare(ctx context.Context, boots []profiles.Boot, progress func(string)) error {
	for _, boot := range boots {
		var err error
		if v.images[boot.Kernel] == nil {
			v.images[boot.Kernel], err = guest.Prepare(ctx, kmod.Source(), guest.Options{Kernel: boot.Kernel, Progress: progress})
		}
		if err == nil && boot.CPU != "" {
			err = guest.CheckCPU(ctx, boot.CPU)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Kind implements Builder.
func (*VM) Kind() string { return "vm" }

// SideBySide implements Builder.
func (v *VM) SideBySide() bool { return v.device == "veth" }

// Changes implements Builder.
func (v *VM) Changes(o Order) []string {
	return []string{fmt.Sprintf("boot a guest with %s ports: %s", v.device, cmp.Or(o.Boot.String(), "Debian's default kernel"))}
}

// Close implements Builder.
func (*VM) Close(context.Context) error { return nil }

// Open implements Builder.
func (v *VM) Open(ctx context.Context, o Order) (*Bed, error) {
	module, err := v.images[o.Boot.Kernel].LookupModule()
	if err != nil {
		return nil, err
	}
	return build(func(b *Bed) error {
		fill := v.testerOutside
		switch v.device {
		case "veth":
			fill = v.testerInside
		case Netdevsim:
			fill = v.simulator
		}
		err := fill(ctx, b, o)
		for _, r := range b.Routers {
			r.LookupModule = module
		}
		return err
	})
}

func (v *VM) testerOutside(ctx context.Context, b *Bed, o Order) error {
	tester, pid, err := b.spawn(ctx)
	if err != nil {
		return err
	}
	r := &Router{Ports: offload.Ports{Ingress: "eth0", Egress: "eth1", MTU: o.MTU}, TesterTX: "tx0", TesterRX: "rx0"}
	machine, err := v.boot(ctx, b, o, pid, r.TesterTX, r.TesterRX)
	if err != nil {
		return err
	}
	r.Agent, r.Monitor = agent.NewClient(machine.Stream(), machine.Console), machine.Monitor
	b.Tester, b.Routers, b.Cores = tester, []*Router{r}, 1
	return tester.RaisePorts(ctx, agent.TesterPort{Name: r.TesterTX, MTU: o.MTU}, agent.TesterPort{Name: r.TesterRX, MTU: o.MTU})
}

func (v *VM) testerInside(ctx context.Context, b *Bed, o Order) error {
	machine, err := v.boot(ctx, b, o, 0)
	if err != nil {
		return err
	}
	return b.joinNamespaces(ctx, o, agent.NewClient(machine.Stream(), machine.Console).Spawn)
}

// boot starts QEMU in the namespace of a process, where it makes the taps.
func (v *VM) boot(ctx context.Context, b *Bed, o Order, neighbour int, taps ...string) (*guest.VM, error) {
	m := guest.Machine{
		Image: v.images[o.Boot.Kernel], Init: process.Self, InitName: agent.Name,
		CPU: o.Boot.CPU, Cmdline: o.Boot.Parameters(), Taps: taps, CountInstructions: v.count, Modules: v.modules,
		// QEMU touches only what the guest uses, and a full view takes 300 MiB.
		MemoryMiB: 512 + 512*o.Routers,
	}
	if taps != nil {
		m.Device = v.device
	}
	// The generator takes the last CPU, and the first is busiest with interrupts.
	if cpus, err := allowedCPUs(); err == nil && len(cpus) > 1 {
		m.PinTo = cpus[len(cpus)-2 : len(cpus)-1]
	}
	machine, err := guest.Boot(ctx, m, func(qemu *exec.Cmd) (func() error, error) { return process.Start(qemu, neighbour) })
	if err != nil {
		return nil, err
	}
	b.closers, b.CPU = append(b.closers, machine.Close), machine.CPU()
	b.Emulated = !machine.Accelerated() || v.device == "rocker"
	return machine, nil
}

func allowedCPUs() (cpus []int, err error) {
	var set unix.CPUSet
	err = unix.SchedGetaffinity(0, &set)
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, err
}
