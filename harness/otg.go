package harness

import (
	"context"
	"fmt"
	"math"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/trafficgen"
)

const countedOnly = "An Open Traffic Generator only counts frames under load: their next hop, TTL and contents were not checked, " +
	"and what it dropped itself reads as the router's loss."

func (v *visit) endTesterLoad(ctx context.Context) error {
	if v.bed.Tester == nil {
		return nil
	}
	return agent.EndLoad.Call(ctx, v.bed.Tester, agent.None{})
}

func (c *cell) takesLoad() bool {
	return c.Measure == result.Throughput || c.Measure == result.LossCurve
}

// measureGenerator finds how fast the generator can send the cell's frames, which
// a short trial does not show.
func (v *visit) measureGenerator(ctx context.Context, c *cell) error {
	if !c.takesLoad() {
		return nil
	}
	frames := c.frames(c.traffic.sequence)
	frames.Flows = v.profile.Throughput.Flows
	highest := (&rig{visit: v, cell: c}).highestRate()
	if math.IsInf(highest, 1) {
		highest = 0
	}
	return v.bed.Source().Prepare(ctx, trafficgen.Workload{Streams: []trafficgen.Config{frames}, Plan: trafficgen.Plan{Rate: highest}})
}

// describeGenerator returns its ports, whose speed sets the line rate.
func (v *visit) describeGenerator(ctx context.Context) (described []result.Port, err error) {
	ports, err := v.bed.Generator.AwaitLinks(ctx)
	for _, port := range ports {
		described = append(described, result.Port{Name: port.Name, SpeedMbps: port.SpeedMbps})
	}
	return described, err
}

// checkGenerator refuses what takes more than counting frames.
func (v *visit) checkGenerator(c *cell) error {
	switch {
	case v.bed.Generator == nil:
	case c.Measure == result.Latency || c.Measure == result.LoadedLatency:
		return unsupported("an Open Traffic Generator gives only the least, mean and greatest latency, and so no percentile")
	case c.Measure == result.Churn:
		return unsupported("churn needs the next hop of single frames, which an Open Traffic Generator does not tell")
	case c.takesLoad() && len(c.traffic.sequence) > v.bed.Source().Capabilities().MaxTargets:
		return unsupported(fmt.Sprintf("these destinations are a sequence of %d, and an Open Traffic Generator takes %d; lower working_set",
			len(c.traffic.sequence), v.bed.Source().Capabilities().MaxTargets))
	case c.Cores > 0 && c.station.onVeth():
		return errForeignVeth
	}
	return nil
}

const errForeignVeth = unsupported("a veth polls on cores of its own only if its peer is set up for that, and the peer is the generator's")
