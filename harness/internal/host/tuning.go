package host

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/netconf"
	"github.com/fwdbench/fwdbench/profiles"
)

// Tune makes all changes but that of irq_cpus through the editor, which can
// undo them, and verifies each. An error begins with the key that could not be
// honoured.
func Tune(editor *netconf.Editor, ports []string, t profiles.Tuning) error {
	h := tuner{editor, Local}
	for _, port := range ports {
		if err := h.tunePort(port, t); err != nil {
			return err
		}
	}
	return h.tuneCPUs(t)
}

// PinIRQs does the rest. The ports may be in any namespace, but must have been
// described after Tune and while up: interrupts come and go with queues.
func PinIRQs(editor *netconf.Editor, ports []result.Port, cpus []int) error {
	if err := (tuner{editor, Local}).pinPorts(ports, cpus); err != nil {
		return fmt.Errorf("tuning.irq_cpus: %w", err)
	}
	return nil
}

type tuner struct {
	editor *netconf.Editor
	root   Root
}

func (h tuner) tunePort(port string, t profiles.Tuning) error {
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

func (h tuner) pinPorts(ports []result.Port, cpus []int) error {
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
func (h tuner) pin(port result.Port, cpus []int) error {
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

func (h tuner) tuneCPUs(t profiles.Tuning) error {
	// Boost comes first, since switching it may reset the limits.
	var attributes []netconf.Attribute
	if t.Boost != nil {
		boost, ok := h.root.BoostSwitch()
		if !ok {
			return errors.New("tuning.boost: this kernel has no switch for it; set it in the firmware and remove the key")
		}
		value := boost.Off
		if *t.Boost {
			value = boost.On
		}
		attributes = append(attributes, netconf.Attribute{Path: h.root.Path(boost.File), Value: value, Purpose: "tuning.boost"})
	}
	if t.FrequencyKHz != 0 {
		limits, err := h.frequencyLimits(strconv.Itoa(t.FrequencyKHz))
		if err != nil {
			return fmt.Errorf("tuning.frequency: %w", err)
		}
		attributes = append(attributes, limits...)
	}
	return h.editor.SetAttributes(attributes...)
}

// frequencyLimits leaves any governor no choice.
func (h tuner) frequencyLimits(khz string) ([]netconf.Attribute, error) {
	policies := h.root.FrequencyPolicies()
	if len(policies) == 0 {
		return nil, errors.New("this kernel does not control the CPUs' frequency; set it in the firmware and remove the key")
	}
	var limits []netconf.Attribute
	for _, policy := range policies {
		if steps := h.root.Text(policy, "scaling_available_frequencies"); steps != "" && !slices.Contains(strings.Fields(steps), khz) {
			return nil, fmt.Errorf("these CPUs cannot run at %s kHz; use one of: %s", khz, steps)
		}
		for _, file := range []string{"scaling_max_freq", "scaling_min_freq"} {
			limits = append(limits, netconf.Attribute{Path: h.root.Path(policy, file), Value: khz, Purpose: "tuning.frequency"})
		}
	}
	return limits, nil
}

// TuningChanges words what Tune and PinIRQs would do, a line for each key.
func TuningChanges(ports []string, t profiles.Tuning) []string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	names := strings.Join(ports, " and ")
	onOff := map[bool]string{true: "on", false: "off"}

	if t.Queues != 0 {
		add("set the number of queues of %s to %d", names, t.Queues)
	}
	if t.RXUsecs != nil {
		add("set rx-usecs of %s to %d, with adaptive-rx off", names, *t.RXUsecs)
	}
	if t.TXUsecs != nil {
		add("set tx-usecs of %s to %d, with adaptive-tx off", names, *t.TXUsecs)
	}
	if t.PauseFrames != nil {
		add("switch pause frames %s on %s", onOff[*t.PauseFrames], names)
	}
	if len(t.IRQCPUs) > 0 {
		add("pin the interrupts of %s to CPUs %v", names, t.IRQCPUs)
	}
	if t.Boost != nil {
		add("switch boost %s for all CPUs", onOff[*t.Boost])
	}
	if t.FrequencyKHz != 0 {
		add("fix all CPUs at %g GHz", float64(t.FrequencyKHz)/1e6)
	}
	return lines
}
