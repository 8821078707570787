package offload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fwdbench/fwdbench/offload/routes"
)

// A Path is one way for a router to forward. Several may be programmed with the
// same table at once, but only one may be active.
type Path interface {
	// Check returns an error that is errors.ErrUnsupported, and says why, if
	// this device cannot forward the family by this path.
	Check(routes.Family) error

	// Program installs the table, and fails unless all of it went in.
	Program(context.Context, *routes.Table) (Installed, error)

	// Activate makes frames take this path, and Deactivate ends that.
	Activate(context.Context) error
	Deactivate(context.Context) error

	// Counters reads the evidence. Only the change between two readings has a meaning.
	Counters() (Counters, error)

	// Remove takes the table out again.
	Remove(context.Context) error
}

// Installed describes a table as it was read back from the router.
type Installed struct {
	Routes  map[routes.Family]int `json:"routes"`
	Flagged int                   `json:"flagged_offloaded"` // the driver's claim, which proves nothing
	Order   string                `json:"order"`             // it shapes the trie a little
	Took    time.Duration         `json:"took_ns"`
}

// A pathKind is what is known of a path before there is a router.
type pathKind struct {
	forwarder Forwarder // who must forward for a trial to count
	open      func(*Router) Path
}

var pathKinds = map[string]pathKind{
	"kernel":    {Kernel, func(r *Router) Path { return kernelPath{&r.fib} }},
	"xdp-fib":   {XDP, func(r *Router) Path { return &xdpFIBPath{fib: &r.fib} }},
	"switchdev": {Hardware, func(r *Router) Path { return switchdevPath{&r.fib} }},
}

// Path returns the path of that name: "kernel", "xdp-fib" or "switchdev".
func (r *Router) Path(name string) (Path, error) {
	kind, ok := pathKinds[name]
	if !ok {
		return nil, fmt.Errorf("no path is called %q", name)
	}
	if r.paths[name] == nil {
		r.paths[name] = kind.open(r)
	}
	return r.paths[name], nil
}

// unsupported is a reason in plain words that counts as errors.ErrUnsupported.
type unsupported string

func (u unsupported) Error() string      { return string(u) }
func (unsupported) Is(target error) bool { return target == errors.ErrUnsupported }
