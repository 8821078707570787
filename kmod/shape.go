package kmod

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"unsafe"

	"github.com/cilium/ebpf/btf"

	"github.com/fwdbench/fwdbench/internal/errs"
)

// Depth says how many nodes lie above the prefixes of the kernel's main table.
type Depth struct {
	Mean float64 `json:"mean"`
	Max  int     `json:"max"`
}

// IPv4Shape returns the depth of the LC-trie in the calling thread's network
// namespace, and the bytes of its nodes, leaves and routes. Until a policy rule is
// added, the trie holds the local table too.
func IPv4Shape() (d Depth, bytes int64, err error) {
	text, err := os.ReadFile("/proc/thread-self/net/fib_triestat")
	if err != nil {
		return Depth{}, 0, err
	}
	_, main, _ := strings.Cut(string(text), "Main:\n")
	var kB int64
	for name, value := range map[string]any{"Aver depth:": &d.Mean, "Max depth:": &d.Max, "Total size:": &kB} {
		_, rest, _ := strings.Cut(main, name)
		if _, err := fmt.Sscan(rest, value); err != nil {
			return Depth{}, 0, fmt.Errorf("fib_triestat has no %q for the main table: %w", name, err)
		}
	}
	return d, kB << 10, nil
}

// IPv6Bytes returns the size of the IPv6 nodes and routes of the calling thread's
// network namespace, without the copies that each CPU makes of the routes it uses.
// On a kernel without BTF the error wraps [ErrNotSupported].
func IPv6Bytes() (int64, error) {
	text, err := os.ReadFile("/proc/thread-self/net/rt6_stats")
	if err != nil {
		return 0, err
	}
	var nodes, routes, other int64
	if _, err := fmt.Sscanf(string(text), "%x %x %x %x", &nodes, &other, &other, &routes); err != nil {
		return 0, fmt.Errorf("rt6_stats: %w", err)
	}
	size, err := ipv6Sizes()
	return nodes*size["fib6_node"] + routes*(size["fib6_info"]+size["fib6_nh"]), err
}

// ipv6Sizes holds those of the kernel's structures, by name. Its BTF takes a while to parse.
var ipv6Sizes = sync.OnceValues(func() (map[string]int64, error) {
	types, err := btf.LoadKernelSpec()
	if err != nil {
		return nil, errs.Unsupported("the sizes of the kernel's structures are unknown: " + err.Error())
	}
	sizes := map[string]int64{}
	for _, name := range []string{"fib6_node", "fib6_info", "fib6_nh"} {
		var s *btf.Struct
		if err := types.TypeByName(name, &s); err != nil {
			return nil, errs.Unsupported("the size of a kernel structure is unknown: " + err.Error())
		}
		sizes[name] = int64(s.Size)
	}
	return sizes, nil
})

// moduleDepth is the module's struct lookup_depth.
type moduleDepth struct{ prefixes, sum, max uint64 }

// ioctlDepth6 is the module's LOOKUP_IOC_DEPTH6.
const ioctlDepth6 = 2<<30 | unsafe.Sizeof(moduleDepth{})<<16 | 0xfb<<8 | 2

// IPv6Depth returns that of the radix tree in the calling thread's network
// namespace. Only the module can see it: otherwise the error wraps [ErrNotSupported].
func (t *Timer) IPv6Depth() (Depth, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.engine == nil {
		return Depth{}, os.ErrClosed
	}
	module, ok := t.engine.(moduleEngine)
	if !ok {
		return Depth{}, errs.Unsupported("only the module can see the IPv6 tree's depth")
	}
	var d moduleDepth
	if _, err := module.ioctl(ioctlDepth6, unsafe.Pointer(&d)); err != nil {
		return Depth{}, err
	}
	return Depth{Mean: float64(d.sum) / float64(max(d.prefixes, 1)), Max: int(d.max)}, nil
}
