package testbed

import (
	"context"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/host"
	"github.com/fwdbench/fwdbench/profiles"
)

// forTester keeps the keys that bear on a figure from either end of a cable.
// The others speak of the router's CPUs.
func forTester(t profiles.Tuning) profiles.Tuning {
	return profiles.Tuning{RXUsecs: t.RXUsecs, TXUsecs: t.TXUsecs, PauseFrames: t.PauseFrames}
}

func (d *labDevice) tuningChanges(t profiles.Tuning) []string {
	var changes []string
	add := func(name string, ports []string, t profiles.Tuning) {
		for _, change := range host.TuningChanges(ports, t) {
			changes = append(changes, "on "+HostName(name)+", "+change)
		}
	}
	add(d.testerHost, d.TesterPorts, forTester(t))
	if !d.external() {
		add(d.Host, d.Ports, t)
	}
	return changes
}

// tune comes before the ports are lent.
func (d *labDevice) tune(ctx context.Context, tester, router *Host, t profiles.Tuning) error {
	if err := tester.Tune(ctx, d.TesterPorts, forTester(t)); err != nil || d.external() {
		return tester.blame(err)
	}
	return router.blame(router.Tune(ctx, d.Ports, t))
}

// pinIRQs comes after they are lent to the child. It raises them first, so that
// setting up the router will not have the driver request its interrupts anew.
func (d *labDevice) pinIRQs(ctx context.Context, h *Host, child *agent.Client, o Order) error {
	if len(o.Tuning.IRQCPUs) == 0 {
		return nil
	}
	if err := child.SetUp(ctx, d.Ports, o.MTU); err != nil {
		return h.blame(err)
	}
	ports, err := child.DescribePorts(ctx, d.Ports...)
	if err != nil {
		return h.blame(err)
	}
	return h.blame(h.PinIRQs(ctx, ports, o.Tuning.IRQCPUs))
}
