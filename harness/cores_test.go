package harness

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/host"
	"github.com/fwdbench/fwdbench/harness/result"
)

// The router shares its cores with the senders, so that this runs on a machine with two.
func TestLoadSpreadsOverTwoCores(t *testing.T) {
	needSpareCore(t)
	v := openLoaded(t, "paths=kernel,xdp-fib")
	ctx := t.Context()
	all, err := host.Local.AllowedCPUs()
	if err != nil {
		t.Fatal(err)
	}
	cpus := numbers(all[:2])
	for _, c := range v.cells {
		c.Cores = 2
		r, s := &rig{visit: v, cell: c}, c.station
		if err := v.programPath(ctx, c); err != nil {
			t.Fatal(err)
		}
		if err := r.pollOn(ctx, cpus); err != nil {
			t.Fatal(err)
		}
		if len(r.meter.Threads) == 0 {
			t.Skip(r.noCPU)
		}
		if err := s.activate(ctx, c.Path); err != nil {
			t.Fatal(err)
		}
		trial, err := r.trial(ctx, 1000, 400*time.Millisecond)
		cpu := trial.cpu
		if err != nil || trial.Status == result.Invalid || cpu.Cores != 2 {
			t.Fatalf("%s: %v, %s, %+v", c.Path, err, trial.Reason, cpu)
		}
		for i, thread := range r.meter.Threads {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
			if !strings.Contains(string(status), fmt.Sprintf("Cpus_allowed_list:\t%d\n", cpus[i])) {
				t.Errorf("%s: not on CPU %d alone:\n%s", c.Path, cpus[i], status)
			}
			if own, err := agent.Read.Call(ctx, s.Agent, agent.ReadRequest{Meter: host.Meter{Threads: []int{thread}}}); err != nil || own.Busy.Time < cpu.Busy/20 {
				t.Errorf("%s: CPU %d did %v of %v: %v", c.Path, cpus[i], own.Busy.Time, cpu.Busy, err)
			}
		}
		if err := r.close(ctx); err != nil {
			t.Fatal(err)
		}
		if port, err := agent.Describe.Call(ctx, s.Agent, agent.DescribeRequest{Ports: []string{"in"}}); err != nil || port.Ports[0].RXQueues != 1 {
			t.Errorf("%s: left as %+v, %v", c.Path, port, err)
		}
	}
}
