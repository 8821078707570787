package testbed

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/host"
	"github.com/fwdbench/fwdbench/harness/internal/otg"
	"github.com/fwdbench/fwdbench/internal/errs"
)

// otgDevice is a device of a lab whose tester is an Open Traffic Generator.
type otgDevice struct {
	*labDevice
	generator *otg.Client
}

func (d otgDevice) Changes(o Order) []string {
	changes := []string{fmt.Sprintf("save and replace the configuration of the generator at %s, send frames from its port %s, and restore it",
		d.generator.URL(), d.TesterPorts[0])}
	if d.external() {
		return changes
	}
	for _, change := range host.TuningChanges(d.Ports, o.Tuning) {
		changes = append(changes, "on "+HostName(d.Host)+", "+change)
	}
	changes = append(changes, fmt.Sprintf("on %s, move %s into a private network namespace, bring them up with MTU %d and set addresses, sysctls and routes there",
		HostName(d.Host), strings.Join(d.Ports, " and "), o.MTU))
	return append(changes, d.rebooter.changes(o.Boot)...)
}

func (d otgDevice) Open(ctx context.Context, o Order) (*Bed, error) {
	if o.Routers != 1 {
		return nil, errors.New("a device of a lab is one router")
	}
	if err := d.rebooter.bring(ctx, o.Boot); err != nil {
		return nil, err
	}
	return build(func(b *Bed) error {
		router, err := d.claimRouter(ctx, b)
		if err != nil {
			return err
		}
		// The generator's ports come first, or the router's would have no link.
		b.Routers = []*Router{d.cabled()}
		if err := d.generator.Claim(ctx, b.Routers[0].TesterTX, b.Routers[0].TesterRX); errors.Is(err, otg.ErrInUse) {
			return errs.Input(err)
		} else if err != nil {
			return err
		}
		b.Generator = d.generator
		b.closers = append(b.closers, func() error { return d.generator.Release(context.Background()) })
		if d.external() {
			return nil
		}
		if err := router.Tune(ctx, d.Ports, o.Tuning); err != nil {
			return router.blame(err)
		}
		return d.openRouter(ctx, b, router, o)
	})
}

// Inspect implements Lab. It leaves the generator alone, as asking for a port takes it.
func (d otgDevice) Inspect(ctx context.Context) error {
	var b Bed
	_, err := d.claimRouter(ctx, &b)
	return errors.Join(err, b.Close())
}

// claimRouter returns nil for an external one.
func (d otgDevice) claimRouter(ctx context.Context, b *Bed) (*Host, error) {
	if d.external() {
		return nil, nil
	}
	h, err := Connect(ctx, d.Host)
	if err != nil {
		return nil, err
	}
	b.closers = append(b.closers, h.Close)
	return h, h.claim(ctx, d.Ports, d.progress)
}
