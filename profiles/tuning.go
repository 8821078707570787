package profiles

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Tuning sets what would otherwise add noise. What is unset is left alone.
type Tuning struct {
	TesterCPU    *int  `json:"tester_cpu,omitempty"` // that sends the frames
	IRQCPUs      []int `json:"irq_cpus,omitempty"`   // over which each port's interrupts are dealt
	Queues       int   `json:"queues,omitempty"`
	RXUsecs      *int  `json:"rx_usecs,omitempty"` // with adaptive coalescing off
	TXUsecs      *int  `json:"tx_usecs,omitempty"` // likewise
	PauseFrames  *bool `json:"pause_frames,omitempty"`
	FrequencyKHz int   `json:"frequency,omitempty"` // of every CPU
	Boost        *bool `json:"boost,omitempty"`
}

// HostKeys lists the keys that are set and that change a host or its ports, as
// in "tuning.queues".
func (t Tuning) HostKeys() []string {
	var keys []string
	for key, set := range map[string]bool{
		"irq_cpus":     len(t.IRQCPUs) > 0,
		"queues":       t.Queues != 0,
		"rx_usecs":     t.RXUsecs != nil,
		"tx_usecs":     t.TXUsecs != nil,
		"pause_frames": t.PauseFrames != nil,
		"frequency":    t.FrequencyKHz != 0,
		"boost":        t.Boost != nil,
	} {
		if set {
			keys = append(keys, "tuning."+key)
		}
	}
	slices.Sort(keys)
	return keys
}

const (
	lastCPU  = 8191 // the kernel's highest NR_CPUS, less one
	maxUsecs = 1_000_000
)

func tuningSchema(t *Tuning) map[string]setter {
	return map[string]setter{
		"tuning.tester_cpu":   single(&t.TesterCPU, optional(between(0, lastCPU))),
		"tuning.irq_cpus":     cpuList(&t.IRQCPUs),
		"tuning.queues":       single(&t.Queues, between(1, 4096)),
		"tuning.rx_usecs":     single(&t.RXUsecs, optional(between(0, maxUsecs))),
		"tuning.tx_usecs":     single(&t.TXUsecs, optional(between(0, maxUsecs))),
		"tuning.pause_frames": single(&t.PauseFrames, optional(yesOrNo)),
		"tuning.frequency":    single(&t.FrequencyKHz, kilohertz),
		"tuning.boost":        single(&t.Boost, optional(yesOrNo)),
	}
}

// optional is for keys whose zero is not the same as unset.
func optional[T any](parse parser[T]) parser[*T] {
	return func(s string) (*T, error) {
		v, err := parse(s)
		return &v, err
	}
}

// cpuList takes the kernel's notation, "2-5,8", or a list of such.
func cpuList(dst *[]int) setter {
	return func(n *yaml.Node) error {
		var items []string
		if err := list(&items, func(s string) (string, error) { return s, nil })(n); err != nil {
			return err
		}
		*dst = nil
		for span := range strings.SplitSeq(strings.Join(items, ","), ",") {
			first, last, err := cpuSpan(span)
			if err != nil {
				return err
			}
			for cpu := first; cpu <= last; cpu++ {
				if slices.Contains(*dst, cpu) {
					return fmt.Errorf("CPU %d is listed twice; remove one", cpu)
				}
				*dst = append(*dst, cpu)
			}
		}
		return nil
	}
}

func cpuSpan(s string) (first, last int, err error) {
	from, to, isRange := strings.Cut(s, "-")
	if !isRange {
		to = from
	}
	if first, err = between(0, lastCPU)(from); err == nil {
		last, err = between(first, lastCPU)(to)
	}
	if err != nil {
		return 0, 0, fmt.Errorf("%q is not a CPU or a range of them; write them as in 2-5,8", s)
	}
	return first, last, nil
}

var frequencyPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([gmk]?(?:hz)?)$`)

// kilohertz needs no unit, since only one puts a number within a CPU's range.
func kilohertz(s string) (int, error) {
	if match := frequencyPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(s))); match != nil {
		number, _ := strconv.ParseFloat(match[1], 64) // infinite if too large
		for unit, scale := range map[string]float64{"ghz": 1e6, "mhz": 1e3, "khz": 1, "hz": 1e-3} {
			if khz := math.Round(number * scale); strings.HasPrefix(unit, match[2]) && khz >= 1e5 && khz <= 1e7 {
				return int(khz), nil
			}
		}
	}
	return 0, fmt.Errorf("%q is not a CPU frequency; give one such as 2.4GHz or 2400MHz", s)
}
