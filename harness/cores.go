package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/host"
	"github.com/fwdbench/fwdbench/harness/result"
)

// inHardware reports whether the path leaves the router's cores out of forwarding.
func inHardware(path string) bool { return path == "switchdev" || path == "flower" }

func (s *station) onVeth() bool { return s.device.Driver == "veth" }

// takeCores gives the router the cell's cores, and points the meter at them.
func (r *rig) takeCores(ctx context.Context) error {
	c, s := r.cell, r.cell.station
	switch {
	case s.onVeth():
		cpus, err := r.routerCPUs(ctx, c)
		if err == nil {
			err = r.pollOn(ctx, cpus)
		}
		if c.Cores > 0 || !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		r.noCPU = "the router forwards on the sender's core: " + err.Error()
		return errors.Join(agent.EndLoad.Call(ctx, s.Agent, agent.None{}), r.endTesterLoad(ctx))
	case c.Cores == 0 || inHardware(c.Path) || s.Host == nil: // or a guest, with its one CPU
		return r.watchAsItIs(ctx)
	}
	return r.steerInterrupts(ctx)
}

func (r *rig) releaseCores(ctx context.Context) error {
	s := r.cell.station
	return s.change(func() error {
		if s.onVeth() {
			if err := s.activate(ctx, ""); err != nil {
				return err
			}
		}
		if err := errors.Join(agent.EndLoad.Call(ctx, s.Agent, agent.None{}), r.awaitLinks(ctx)); err != nil {
			return err
		}
		if cpus := r.profile.Tuning.IRQCPUs; len(cpus) > 0 && s.Host != nil {
			return s.PinIRQs(ctx, cpus)
		}
		return nil
	})
}

// pollOn lets a router on veth drop frames. Left alone it forwards on the
// sender's core, and the sender slows down instead.
func (r *rig) pollOn(ctx context.Context, cpus []int) error {
	if r.bed.Generator != nil {
		return errForeignVeth
	}
	s := r.cell.station
	if err := s.activate(ctx, ""); err != nil {
		return err
	}
	pollers, err := agent.StartLoad.Call(ctx, s.Agent, cpus)
	if err != nil {
		return err
	}
	if err := agent.FeedQueues.Call(ctx, r.bed.Tester, agent.FeedRequest{Port: s.TesterTX, Queues: len(cpus)}); err != nil {
		return err
	}
	if r.meter.Threads = pollers.Threads; len(pollers.Threads) == 0 {
		r.noCPU = "the kernel's threads that forward are hidden, as from a container with process IDs of its own"
		r.competition.hidden = true
	}
	if !pollers.Pinned {
		r.findings = append(r.findings, "Only the host's root can pin the router's threads, so they may have shared the sender's core at times.")
	}
	return r.awaitLinks(ctx)
}

// steerInterrupts gives a NIC one queue for each core, with its interrupt there.
func (r *rig) steerInterrupts(ctx context.Context) error {
	s := r.cell.station
	cpus, err := r.routerCPUs(ctx, r.cell)
	if err != nil {
		return err
	}
	if _, err := agent.StartLoad.Call(ctx, s.Agent, cpus); err != nil {
		return err
	}
	if err := r.awaitLinks(ctx); err != nil {
		return err
	}
	// Attaching XDP has some drivers request their interrupts anew.
	if err := s.activate(ctx, r.cell.Path); err != nil {
		return err
	}
	r.meter.CPUs, s.warm = cpus, map[*traffic]bool{}
	return s.PinIRQs(ctx, cpus)
}

func (r *rig) awaitLinks(ctx context.Context) error {
	s := r.cell.station
	if err := agent.AwaitLinks.Call(ctx, s.Agent, []string{s.Ports.Ingress, s.Ports.Egress}); err != nil || r.bed.Generator != nil {
		return err
	}
	return agent.AwaitLinks.Call(ctx, r.bed.Tester, []string{s.TesterTX, s.TesterRX})
}

// watchAsItIs meters the CPUs that take the ports' interrupts, or all if that is not known.
func (r *rig) watchAsItIs(ctx context.Context) error {
	s := r.cell.station
	machine, err := agent.Describe.Call(ctx, s.Agent, agent.DescribeRequest{Ports: []string{s.Ports.Ingress, s.Ports.Egress}})
	if err != nil {
		return err
	}
	all, ports := machine.CPUs, machine.Ports
	cpus := interruptCPUs(ports)
	if cpus == nil {
		cpus = numbers(all)
	}
	if slices.ContainsFunc(r.senderCPUs(r.cell, all), func(cpu int) bool { return slices.Contains(cpus, cpu) }) {
		r.noCPU = "the router's interrupts may reach the sender's core; set throughput.cores or tuning.irq_cpus"
		return nil
	}
	r.meter.CPUs = cpus
	return nil
}

func interruptCPUs(ports []result.Port) (cpus []int) {
	for _, port := range ports {
		for _, irq := range port.IRQs {
			cpus = append(cpus, host.ParseCPUList(irq.CPUs)...)
		}
	}
	slices.Sort(cpus)
	return slices.Compact(cpus)
}

// routerCPUs chooses the cell's cores, or one if it names no number.
func (v *visit) routerCPUs(ctx context.Context, c *cell) ([]int, error) {
	machine, err := agent.Describe.Call(ctx, c.station.Agent, agent.DescribeRequest{})
	if err != nil {
		return nil, err
	}
	all := machine.CPUs
	wanted, senders := max(c.Cores, 1), v.senderCPUs(c, all)
	if named := v.profile.Tuning.IRQCPUs; len(named) > 0 {
		if len(named) < wanted {
			return nil, unsupported(fmt.Sprintf("the router is to have %d cores, and tuning.irq_cpus names %d", wanted, len(named)))
		}
		return named[:wanted], nil
	}
	var node *int
	if ports := v.record.run.Boots[v.boot.index].Ports; len(ports) > 0 {
		node = ports[0].NUMANode
	}
	cpus := host.ChooseCPUs(all, senders, node, wanted)
	if len(cpus) < wanted {
		return nil, unsupported(fmt.Sprintf("the router's machine can spare %d of its %d CPUs, not %d; the tester takes %d",
			len(cpus), len(all), wanted, len(senders)))
	}
	return cpus, nil
}

// senderCPUs returns those of the router's machine that the generator takes.
func (v *visit) senderCPUs(c *cell, all []host.CPU) []int {
	if v.bed.Generator != nil || !c.station.onVeth() && !v.boot.device.builder.Properties().SharedCPUs {
		return nil
	}
	if pinned := v.pinnedSenders(c); pinned != nil {
		return pinned
	}
	return numbers(all[:min(v.senders(c), len(all))])
}

func numbers(cpus []host.CPU) (list []int) {
	for _, cpu := range cpus {
		list = append(list, cpu.Number)
	}
	return list
}
