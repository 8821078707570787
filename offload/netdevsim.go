package offload

import (
	"strings"

	"github.com/fwdbench/fwdbench/internal/rtnl"
)

// netdevsim is the kernel's simulated device. It takes routes as a switch does,
// a millisecond each, but flags them all as trapped and forwards nothing.
type netdevsim struct{ fibSwitch }

// full goes by the words, as the errno is that of any notifier's veto.
func (netdevsim) full(f rtnl.Failure) bool {
	return strings.Contains(f.Reason, "Exceeded number of supported fib entries")
}

func (netdevsim) checkFlower() (string, error) {
	return "", unsupported("netdevsim offloads no flower rules")
}

func (netdevsim) mode() string { return "simulated: it takes routes, and forwards nothing" }
