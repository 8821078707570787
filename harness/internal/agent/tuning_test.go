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
		c := NewClient(ours, nil)
		defer c.Close()

		// A veth has no coalescing, so only a zero that was lost on the way would pass.
		_, err := Spawn.Call(t.Context(), c, SpawnRequest{Ports: []string{"p0"}, Tuning: profiles.Tuning{Queues: 2, RXUsecs: new(0)}})
		if err == nil || !strings.HasPrefix(err.Error(), "tuning.rx_usecs:") {
			t.Errorf("got %v, want rx_usecs refused", err)
		}
		if d, err := Describe.Call(t.Context(), c, DescribeRequest{Ports: []string{"p0"}}); err != nil || d.Ports[0].RXQueues != 2 {
			t.Errorf("got %+v, %v, want 2 queues", d.Ports, err)
		}
		if r, err := Read.Call(t.Context(), c, ReadRequest{CPUUse: true}); err != nil || r.CPUUse.Total == 0 || len(r.CPUUse.Others) > 0 {
			t.Errorf("got %+v, %v, want no process but ours", r.CPUUse, err)
		}
	})
}
