package tuning

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fwdbench/fwdbench/internal/netconf"
	"github.com/fwdbench/fwdbench/profiles"
)

func (h host) tuneCPUs(t profiles.Tuning) error {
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
func (h host) frequencyLimits(khz string) ([]netconf.Attribute, error) {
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
