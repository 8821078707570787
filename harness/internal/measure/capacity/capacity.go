package capacity

import (
	"context"

	"github.com/fwdbench/fwdbench/harness/internal/matrix"
	"github.com/fwdbench/fwdbench/harness/internal/measure/install"
	"github.com/fwdbench/fwdbench/harness/internal/trial"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// Method installs the whole table, whose families may share the device's room. After
// an overflow it sees what becomes of frames to routes drawn evenly from the table.
var Method = install.OnEmptyRouter(run)

func run(ctx context.Context, t *trial.Trial) (result.Trial, error) {
	r, err := install.Table(ctx, t, t.Routes)
	if err != nil || r.Installed.Overflow == "" || t.DUT.TesterTX == "" || !t.Bed.Source().Capabilities().ChecksNextHops {
		return r, err
	}
	if err := t.DUT.Select(ctx, t.Path); err != nil {
		return r, err
	}
	traffic, err := matrix.NewTraffic(t.Routes, t.AddressFamily(), routes.Random, t.Profile.Probes, t.Seed())
	if err != nil {
		return r, err
	}

	var frames trafficgen.Result
	counters := t.Counters()
	err = trial.Observe(ctx, func() (err error) {
		frames, err = t.ProbeEach(ctx, traffic.WorkingSet, 0)
		return err
	}, counters)
	r.Capacity = &result.CapacityTrial{Sent: frames.Sent, Dropped: frames.Lost, Misrouted: frames.WrongNextHop}
	if t.Kind.Forwarder != offload.Kernel {
		r.Capacity.Software = uint64(max(counters.Counted().KernelForwarded, 0))
	}
	return r, err
}
