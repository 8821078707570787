package offload

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Counters count frames on the router.
type Counters struct {
	CPUReceived     int64 `json:"cpu_received"`     // reached the CPU from the ingress port
	KernelForwarded int64 `json:"kernel_forwarded"` // by the IP stack, in either family
	XDPRedirected   int64 `json:"xdp_redirected"`
	XDPPassed       int64 `json:"xdp_passed"`              // left to the IP stack
	TCRedirected    int64 `json:"tc_redirected,omitempty"` // by flower rules in software

	// The device's own count, where it keeps one.
	DeviceCounts    bool  `json:"device_counts,omitempty"`
	DeviceForwarded int64 `json:"device_forwarded,omitempty"`

	Devlink *Readings `json:"devlink,omitempty"` // nil for a device without it
}

// Since returns what was counted after the earlier reading.
func (c Counters) Since(earlier Counters) Counters {
	return Counters{
		CPUReceived:     c.CPUReceived - earlier.CPUReceived,
		KernelForwarded: c.KernelForwarded - earlier.KernelForwarded,
		XDPRedirected:   c.XDPRedirected - earlier.XDPRedirected,
		XDPPassed:       c.XDPPassed - earlier.XDPPassed,
		TCRedirected:    c.TCRedirected - earlier.TCRedirected,
		DeviceCounts:    c.DeviceCounts && earlier.DeviceCounts,
		DeviceForwarded: c.DeviceForwarded - earlier.DeviceForwarded,
		Devlink:         c.Devlink.since(earlier.Devlink),
	}
}

// counters reads those that every path has.
func (r *Router) counters() (c Counters, err error) {
	if c.CPUReceived, err = r.driver.cpuReceived(); err != nil {
		return c, fmt.Errorf("reading the counters of %s: %w", r.ports.Ingress, err)
	}
	if c.Devlink, err = r.devlink.readings(); err != nil {
		return c, err
	}
	if c.KernelForwarded, err = ipv4Forwarded(); err != nil || !r.hasIPv6 {
		return c, err
	}
	ipv6, err := ipv6Forwarded()
	c.KernelForwarded += ipv6
	return c, err
}

// ipv4Forwarded reads a file that starts with a line of names and a line of values.
func ipv4Forwarded() (int64, error) {
	text, err := os.ReadFile("/proc/net/snmp")
	if err != nil {
		return 0, err
	}
	names, values, _ := strings.Cut(string(text), "\n")
	return fieldAt(strings.Fields(values), slices.Index(strings.Fields(names), "ForwDatagrams"), 0)
}

// ipv6Forwarded reads a file with a name and a value on each line.
func ipv6Forwarded() (int64, error) {
	text, err := os.ReadFile("/proc/net/snmp6")
	if err != nil {
		return 0, err
	}
	fields := strings.Fields(string(text))
	return fieldAt(fields, slices.Index(fields, "Ip6OutForwDatagrams"), 1)
}

func fieldAt(fields []string, name, offset int) (int64, error) {
	if name < 0 || name+offset >= len(fields) {
		return 0, errors.New("the kernel's SNMP counters lack the one for forwarded datagrams")
	}
	return strconv.ParseInt(fields[name+offset], 10, 64)
}
