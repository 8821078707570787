// Package tuning applies a profile's tuning to the machine that it runs on.
package tuning

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/fwdbench/fwdbench/harness/internal/machine"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/netconf"
	"github.com/fwdbench/fwdbench/profiles"
)

// Apply makes all changes but that of irq_cpus through the editor, which can
// undo them, and verifies each. An error begins with the key that could not be
// honoured.
func Apply(editor *netconf.Editor, ports []string, t profiles.Tuning) error {
	h := host{editor, machine.Local}
	for _, port := range ports {
		if err := h.tunePort(port, t); err != nil {
			return err
		}
	}
	return h.tuneCPUs(t)
}

// PinIRQs does the rest. The ports may be in any namespace, but must have been
// described after Apply and while up: interrupts come and go with queues.
func PinIRQs(editor *netconf.Editor, ports []result.Port, cpus []int) error {
	if err := (host{editor, machine.Local}).pinPorts(ports, cpus); err != nil {
		return fmt.Errorf("tuning.irq_cpus: %w", err)
	}
	return nil
}

type host struct {
	editor *netconf.Editor
	root   machine.Root
}

func (h host) tunePort(port string, t profiles.Tuning) error {
	if t.Queues != 0 {
		if err := h.editor.SetQueues(port, t.Queues); err != nil {
			return fmt.Errorf("tuning.queues: %w", err)
		}
	}
	if t.RXUsecs != nil {
		if err := h.editor.SetRXUsecs(port, *t.RXUsecs); err != nil {
			return fmt.Errorf("tuning.rx_usecs: %w", err)
		}
	}
	if t.TXUsecs != nil {
		if err := h.editor.SetTXUsecs(port, *t.TXUsecs); err != nil {
			return fmt.Errorf("tuning.tx_usecs: %w", err)
		}
	}
	if t.PauseFrames != nil {
		if err := h.editor.SetPauseFrames(port, *t.PauseFrames); err != nil {
			return fmt.Errorf("tuning.pause_frames: %w", err)
		}
	}
	return nil
}

func (h host) pinPorts(ports []result.Port, cpus []int) error {
	use, err := h.root.CPUUse()
	if err != nil {
		return err
	}
	if use.Running("irqbalance") {
		return errors.New("irqbalance would move the interrupts again; run: sudo systemctl stop irqbalance")
	}
	for _, port := range ports {
		if err := h.pin(port, cpus); err != nil {
			return err
		}
	}
	return nil
}

// pin deals a port's interrupts over the CPUs, one CPU to each.
func (h host) pin(port result.Port, cpus []int) error {
	if len(port.IRQs) == 0 {
		return fmt.Errorf("%s (%s) has no PCI interrupts to pin; remove the key", port.Name, port.Driver)
	}
	var affinities []netconf.Attribute
	for i, irq := range port.IRQs {
		affinities = append(affinities, netconf.Attribute{
			Path:    h.root.Path("proc/irq", strconv.Itoa(irq.Number), "smp_affinity_list"),
			Value:   strconv.Itoa(cpus[i%len(cpus)]),
			Purpose: fmt.Sprintf("pinning %s of %s", irq.Name, port.Name),
		})
	}
	return h.editor.SetAttributes(affinities...)
}
