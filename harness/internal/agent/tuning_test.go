package agent

import (
	"net"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/profiles"
)

func TestTuningAndFactsCrossTheStream(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Shell(t, "ip link add p0 numrxqueues 4 numtxqueues 4 type veth peer name p1")
		ours, theirs := net.Pipe()
		go serve(t.Context(), theirs, theirs) //nolint:errcheck // its namespace ends with the test
		c := NewClient(ours, func() string { return "" })
		defer c.Close()

		// A veth has no coalescing, so only a zero that was lost on the way would pass.
		err := c.Tune(t.Context(), []string{"p0"}, profiles.Tuning{Queues: 2, RXUsecs: new(0)})
		if err == nil || !strings.HasPrefix(err.Error(), "tuning.rx_usecs:") {
			t.Errorf("got %v, want rx_usecs refused", err)
		}
		if ports, err := c.DescribePorts(t.Context(), "p0"); err != nil || ports[0].RXQueues != 2 {
			t.Errorf("got %+v, %v, want 2 queues", ports, err)
		}
		if use, err := c.CPUUse(t.Context()); err != nil || use.Total == 0 || len(use.Others) > 0 {
			t.Errorf("got %+v, %v, want no process but ours", use, err)
		}
	})
}
