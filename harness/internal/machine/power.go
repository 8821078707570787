package machine

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/fwdbench/fwdbench/harness/result"
)

const cpuDir = "sys/devices/system/cpu"

var onOff = map[string]string{"1": "on", "0": "off"}

// FrequencyPolicies returns the cpufreq directories of the CPUs that are online.
func (r Root) FrequencyPolicies() []string {
	return slices.DeleteFunc(r.glob(cpuDir, "cpufreq/policy*"), func(policy string) bool {
		return r.Text(policy, "affected_cpus") == ""
	})
}

func (r Root) governor() string {
	return r.acrossPolicies(func(policy string) string { return r.Text(policy, "scaling_governor") })
}

func (r Root) frequency() string {
	return r.acrossPolicies(func(policy string) string {
		low, high := r.Text(policy, "scaling_min_freq"), r.Text(policy, "scaling_max_freq")
		if low == high {
			return low
		}
		return low + "-" + high
	})
}

// acrossPolicies lists the distinct values.
func (r Root) acrossPolicies(value func(policy string) string) string {
	var values []string
	for _, policy := range r.FrequencyPolicies() {
		if v := value(policy); v != "" && !slices.Contains(values, v) {
			values = append(values, v)
		}
	}
	slices.Sort(values)
	return strings.Join(values, ",")
}

// A Switch is a file and the two things that it may hold.
type Switch struct{ File, On, Off string }

// BoostSwitch returns what switches turbo frequencies, if the machine has that.
func (r Root) BoostSwitch() (Switch, bool) {
	for _, s := range []Switch{
		{File: cpuDir + "/intel_pstate/no_turbo", On: "0", Off: "1"},
		{File: cpuDir + "/cpufreq/boost", On: "1", Off: "0"},
	} {
		if r.Text(s.File) != "" {
			return s, true
		}
	}
	return Switch{}, false
}

func (r Root) boost() string {
	s, ok := r.BoostSwitch()
	if !ok {
		return ""
	}
	return map[string]string{s.On: "on", s.Off: "off"}[r.Text(s.File)]
}

// idleStates returns the shallowest first.
func (r Root) idleStates() []result.IdleState {
	var states []result.IdleState
	for _, dir := range r.glob(cpuDir, "cpu[0-9]*/cpuidle/state*") {
		usecs, err := strconv.Atoi(r.Text(dir, "latency"))
		state := result.IdleState{Name: r.Text(dir, "name"), ExitUsecs: usecs}
		if err == nil && r.Text(dir, "disable") != "1" && !slices.Contains(states, state) {
			states = append(states, state)
		}
	}
	slices.SortStableFunc(states, func(a, b result.IdleState) int { return cmp.Compare(a.ExitUsecs, b.ExitUsecs) })
	return states
}
