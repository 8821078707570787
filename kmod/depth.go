package kmod

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"unsafe"
)

// Depth says how many nodes lie above the prefixes of the kernel's main table.
type Depth struct {
	Mean float64 `json:"mean"`
	Max  int     `json:"max"`
}

// IPv4Depth returns that of the LC-trie in the calling thread's network
// namespace. Until a policy rule is added, the trie holds the local table too.
func IPv4Depth() (Depth, error) {
	text, err := os.ReadFile("/proc/thread-self/net/fib_triestat")
	if err != nil {
		return Depth{}, err
	}
	_, main, _ := bytes.Cut(text, []byte("Main:\n"))
	var d Depth
	for lines := bufio.NewScanner(bytes.NewReader(main)); lines.Scan(); {
		switch name, value, _ := strings.Cut(strings.TrimSpace(lines.Text()), ":"); name {
		case "Aver depth":
			_, err = fmt.Sscan(value, &d.Mean)
		case "Max depth":
			_, maxErr := fmt.Sscan(value, &d.Max)
			return d, errors.Join(err, maxErr)
		}
	}
	return Depth{}, errors.New("fib_triestat gives no depth for the main table")
}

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
		return Depth{}, fmt.Errorf("reading the IPv6 tree's depth is %w without the module", ErrNotSupported)
	}
	var d moduleDepth
	if _, err := module.ioctl(ioctlDepth6, unsafe.Pointer(&d)); err != nil {
		return Depth{}, err
	}
	return Depth{Mean: float64(d.sum) / float64(max(d.prefixes, 1)), Max: int(d.max)}, nil
}
