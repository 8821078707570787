package agent

import (
	"github.com/fwdbench/fwdbench/kmod"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// usesFIB reports whether the path keeps its table in the kernel's FIB.
func usesFIB(path string) bool { return path == "kernel" || path == "xdp-fib" || path == "switchdev" }

// fibBytes returns the size of the FIB that holds the table, or zero if the
// kernel does not tell all of it. No trial needs it, so that is no error.
func fibBytes(table *routes.Table) int64 {
	var ipv6 int64
	_, ipv4, err := kmod.IPv4Shape()
	if err == nil && table.Len(routes.IPv6) > 0 {
		ipv6, err = kmod.IPv6Bytes()
	}
	if err != nil {
		return 0
	}
	return ipv4 + ipv6
}
