package trafficgen_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/fwdbench/fwdbench/trafficgen"
)

func TestLinkTakenDownIsInvalid(t *testing.T) {
	withEachEngine(t, func(t *testing.T, _ router, config trafficgen.Config) {
		cable := newCableForXDP(t)
		cable.Engine = config.Engine
		g := open(t, cable)
		for _, port := range []string{"near", "far"} {
			flapped := make(chan error)
			go func() { flapped <- flapUnderTraffic(port) }()
			got := run(t, g, trafficgen.Plan{Rate: 5000, Duration: time.Second, Drain: shortDrain})
			if err := <-flapped; err != nil {
				t.Fatal(err)
			}
			if got.Status != trafficgen.Invalid || !strings.Contains(got.Reason, "went down") {
				t.Errorf("after %s flapped: %s: %s", port, got.Status, got.Reason)
			}
		}
		expect(t, run(t, g, trafficgen.Plan{Count: 500}), trafficgen.OK, counts{Sent: 500, Received: 500, TTLUnchanged: 500})
	})
}

// flapUnderTraffic waits for frames on a port, and then takes it down for a moment.
func flapUnderTraffic(port string) error {
	var first uint64
	for try := range 10000 {
		link, err := netlink.LinkByName(port)
		if err != nil {
			return err
		}
		frames := link.Attrs().Statistics.RxPackets + link.Attrs().Statistics.TxPackets
		if try == 0 {
			first = frames
		} else if frames > first {
			err := netlink.LinkSetDown(link)
			time.Sleep(10 * time.Millisecond)
			return errors.Join(err, netlink.LinkSetUp(link))
		}
		time.Sleep(time.Millisecond)
	}
	return errors.New("no traffic")
}

func TestCancelEndsARun(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		g := open(t, r.config())
		for _, plan := range []trafficgen.Plan{{Probes: 100, ProbeRate: 1}, {Rate: 1, Count: 100}} {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			if _, err := g.Run(ctx, plan); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%+v: %v", plan, err)
			}
			cancel()
		}
	})
}
