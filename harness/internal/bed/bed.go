// Package bed builds the places where a tester and its routers live. A bed
// starts an agent in each, cables them, and keeps their frames from the world.
package bed

import (
	"context"
	"errors"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/profiles"
)

// A Builder has all that it needs to build one kind of bed.
type Builder interface {
	// SideBySide reports whether the bed can hold many routers at once. If not,
	// tables and paths must take turns on its only one.
	SideBySide() bool

	// build adds that many routers to b, whose tester is running.
	build(ctx context.Context, b *Bed, routers int) error
}

// Prepare fetches and checks what the bed needs, and changes nothing but a cache.
func Prepare(ctx context.Context, spec profiles.Bed, progress func(string)) (Builder, error) {
	if spec.Kind == "vm" {
		return prepareVM(ctx, spec, progress)
	}
	return namespaces{}, nil
}

// A Bed is a tester cabled to routers.
type Bed struct {
	Tester  *agent.Client
	Routers []*Router

	// Two tester ports like the others, but cabled to each other. Empty if the
	// bed has none.
	DirectTX, DirectRX string

	Cores    int    // of a router, that forward
	Emulated bool   // its figures say nothing about hardware
	CPU      string // a guest's, by QEMU's name for it

	mtu       int
	testerPID int
	closers   []func() error
}

// A Router is an agent with two ports that lead to the tester.
type Router struct {
	Agent              *agent.Client
	Ports              offload.Ports
	TesterTX, TesterRX string
	LookupModule       []byte // nil where none can be loaded

	// Witnesses from outside the agent.
	PID     int                                                              // of a local agent
	Monitor func(ctx context.Context, command string, args, reply any) error // of a guest
}

// Open builds a bed whose links carry the MTU.
func Open(ctx context.Context, builder Builder, routers, mtu int) (*Bed, error) {
	b := &Bed{mtu: mtu}
	var err error
	if b.Tester, b.testerPID, err = b.spawnAgent(); err == nil {
		err = builder.build(ctx, b, routers)
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Close ends every process of the bed, and with them its namespaces and guests.
func (b *Bed) Close() error {
	var errs []error
	for _, closer := range slices.Backward(b.closers) {
		errs = append(errs, closer())
	}
	b.closers = nil
	return errors.Join(errs...)
}
