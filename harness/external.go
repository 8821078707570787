package harness

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/external"
	"github.com/fwdbench/fwdbench/harness/internal/otg"
	"github.com/fwdbench/fwdbench/harness/internal/pcap"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// checkExternal sends a few frames through a router that someone else has set
// up, once for each family, before anything is measured on it.
func (v *visit) checkExternal(ctx context.Context, c *cell) error {
	if check, done := c.station.checked[c.edgeKey()]; done {
		return check.err
	}
	v.step(fmt.Sprintf("checking that %s routes IPv%d by %s", v.boot.device.label, c.Family, c.Table))
	router, err := external.NewRouter(c.table.routes, c.table.matcher(), routes.Family(c.Family), c.station.GatewayMAC, uint64(v.profile.Seed))
	if err != nil {
		return err
	}

	var check tableCheck
	if v.bed.Generator == nil {
		check.addresses, check.err = router.Check(ctx, agentProber{v, c})
	} else if check.addresses, check.err = router.Check(ctx, otgProber{v.bed.Generator, c}); errors.Is(check.err, otg.ErrNoCapture) {
		check.addresses, check.err = router.CheckByCounts(ctx, otgProber{v.bed.Generator, c})
		check.finding = "The generator captures no frames, so the router's MACs and next hops were not checked."
	}
	if errors.Is(check.err, external.ErrRandomLoss) {
		check = tableCheck{finding: lostAtRandom}
	}
	c.station.checked[c.edgeKey()] = check
	return check.err
}

// checkFrames are small, but have room for any generator's own tag.
func (c *cell) checkFrames(addrs []netip.Addr, ttl int) trafficgen.Config {
	targets := make([]trafficgen.Target, len(addrs))
	for i, addr := range addrs {
		targets[i].Addr = addr
	}
	frames := c.frames(targets)
	frames.FrameSize, frames.TTL = 128, ttl
	return frames
}

// agentProber checks a cell's router with fwdbench's own tester.
type agentProber struct {
	*visit
	cell *cell
}

func (p agentProber) Capture(ctx context.Context, addrs []netip.Addr) (source trafficgen.MAC, back []pcap.Frame, err error) {
	const otherTraffic = 256 // frames that the router may send of its own
	frames := p.cell.checkFrames(addrs, external.TTL)
	plan := trafficgen.Plan{Probes: len(addrs), ProbeRate: float64(p.profile.ProbeRate), Drain: strayWait, Capture: len(addrs) + otherTraffic}
	results, err := p.bed.Tester.Probe(ctx, agent.ProbeRequest{Routers: []trafficgen.Config{frames}, Plan: plan, Block: block})
	if err != nil {
		return source, nil, err
	}
	captured, err := pcap.ReadUDP(results[0].Pcap)

	// The file also holds the frames as they were sent, which a cable returns unchanged.
	sent := results[0].Sent
	back = slices.DeleteFunc(captured, func(f pcap.Frame) bool {
		if sent == 0 || f.DstMAC != frames.Gateway || f.TTL != external.TTL {
			return false
		}
		source, sent = f.SrcMAC, sent-1
		return true
	})
	return source, back, err
}

// otgProber checks a cell's router with an Open Traffic Generator.
type otgProber struct {
	generator *otg.Client
	cell      *cell
}

func (p otgProber) Capture(ctx context.Context, addrs []netip.Addr) (trafficgen.MAC, []pcap.Frame, error) {
	file, err := p.generator.Capture(ctx, p.cell.checkFrames(addrs, external.TTL))
	if err != nil {
		return otg.SourceMAC, nil, err
	}
	back, err := pcap.ReadUDP(file)
	return otg.SourceMAC, back, err
}

func (p otgProber) Count(ctx context.Context, addrs []netip.Addr, ttl int) (sent, back uint64, err error) {
	r, err := p.generator.Offer(ctx, p.cell.checkFrames(addrs, ttl), otg.Once(len(addrs)))
	return r.Sent, r.Received, err
}
