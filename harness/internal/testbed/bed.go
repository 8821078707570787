// Package testbed builds the places where a tester and its routers live. A bed
// starts an agent in each, cables them, and keeps their frames from the world.
package testbed

import (
	"context"
	"errors"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/otg"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/profiles"
)

// A Builder builds the beds of one device, one at a time.
type Builder interface {
	// Kind is "namespaces", "vm", "ports" or "ssh".
	Kind() string

	// SideBySide reports whether a bed can hold many routers at once. If not,
	// tables and paths must take turns on its only one.
	SideBySide() bool

	// Changes says in plain words what Open would do to any machine.
	Changes(Order) []string

	// Open builds a bed. The error is errors.ErrUnsupported if the device cannot
	// be given that boot.
	Open(context.Context, Order) (*Bed, error)

	// Close takes back what outlasts a bed, such as a host's kernel.
	Close(context.Context) error
}

// A Lab is a Builder of real machines.
type Lab interface {
	Builder

	// Inspect returns the errs.ErrInput that Open would give for the ports.
	Inspect(context.Context) error

	// NoReboots says why the router's host keeps its boot; empty if it need not.
	NoReboots() string
}

// An Order says what bed to build.
type Order struct {
	Boot    profiles.Boot
	Routers int
	MTU     int
	Tuning  profiles.Tuning
}

// MTUFor returns the MTU that frames of up to that size need.
func MTUFor(frameSize int) int {
	const ethernetOverhead = 18
	return max(1500, frameSize-ethernetOverhead)
}

// A Bed is a tester cabled to routers.
type Bed struct {
	Tester    *agent.Client // nil where a Generator takes its place
	Generator *otg.Client
	Routers   []*Router

	// Two tester ports like the others, but cabled to each other. Empty if the
	// bed has none.
	DirectTX, DirectRX string

	Cores    int    // of a router, that forward; 0 if not known
	CPU      string // a guest's, by QEMU's name for it
	Emulated bool   // its figures say nothing about hardware

	closers []func() error
}

// A Router is an agent with two ports that lead to the tester. One that someone
// else has set up has no Agent, and a GatewayMAC instead.
type Router struct {
	Agent              *agent.Client
	Ports              offload.Ports
	GatewayMAC         [6]byte
	TesterTX, TesterRX string
	Host               *Host  // that lent it its ports; nil outside a lab
	LookupModule       []byte // nil where none can be loaded

	// Witnesses from outside the agent.
	PID     int                                                              // on its own machine
	Monitor func(ctx context.Context, command string, args, reply any) error // of a guest
}

// build returns the bed that fill makes, or takes down the part that it made.
func build(fill func(*Bed) error) (*Bed, error) {
	b := &Bed{}
	if err := fill(b); err != nil {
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

// spawn starts an agent in a new network namespace of this machine.
func (b *Bed) spawn(context.Context) (*agent.Client, int, error) {
	child, err := agent.StartChild()
	if errors.Is(err, agent.ErrNoNamespaces) {
		err = errs.Input(err)
	}
	if err != nil {
		return nil, 0, err
	}
	b.closers = append(b.closers, child.Close)
	return agent.NewClient(child, func() string { return "" }), child.PID, nil
}
