package tuning

import (
	"fmt"
	"strings"

	"github.com/fwdbench/fwdbench/profiles"
)

// Changes words what Apply and PinIRQs would do, a line for each key.
func Changes(ports []string, t profiles.Tuning) []string {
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
