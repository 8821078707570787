package harness

import (
	"context"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/otg"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/trafficgen"
)

const countedOnly = "An Open Traffic Generator only counts frames: their next hop, TTL and contents were not checked, " +
	"nor were the edges of routes, and what it dropped itself reads as the router's loss."

// A loadSource is the tester's agent, or the lab's Open Traffic Generator.
type loadSource interface {
	HoldGenerator(context.Context) error
	Offer(context.Context, trafficgen.Config, trafficgen.Plan) (trafficgen.Result, error)
	EndLoad(context.Context) error
}

func (v *visit) loadSource() loadSource {
	if v.bed.Generator != nil {
		return otgSource{v.bed.Generator}
	}
	return v.bed.Tester
}

// otgSource keeps nothing from one load to the next.
type otgSource struct{ client *otg.Client }

func (otgSource) HoldGenerator(context.Context) error { return nil }
func (otgSource) EndLoad(context.Context) error       { return nil }

// Offer stretches a warm-up, which may be too short for a generator to send anything.
func (s otgSource) Offer(ctx context.Context, frames trafficgen.Config, plan trafficgen.Plan) (trafficgen.Result, error) {
	plan.Duration = max(plan.Duration, 50*time.Millisecond)
	return s.client.Offer(ctx, frames, plan)
}

// checkGenerator refuses what takes more than counting frames.
func (v *visit) checkGenerator(c *cell) error {
	switch {
	case v.bed.Generator == nil:
	case c.Measure == result.Latency || c.Measure == result.LoadedLatency:
		return unsupported("an Open Traffic Generator gives only the least, mean and greatest latency, and so no percentile")
	case c.Measure == result.Churn:
		return unsupported("churn needs the next hop of single frames, which an Open Traffic Generator does not tell")
	case c.Cores > 0 && c.station.onVeth():
		return errForeignVeth
	}
	return nil
}

const errForeignVeth = unsupported("a veth polls on cores of its own only if its peer is set up for that, and the peer is the generator's")
