package harness

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/host"
	"github.com/fwdbench/fwdbench/harness/internal/trial"
	"github.com/fwdbench/fwdbench/harness/result"
)

// The router shares its cores with the senders, so that this runs on a machine with two.
func TestLoadSpreadsOverTwoCores(t *testing.T) {
	needTwoCPUs(t)
	v := openLoaded(t, "paths=kernel,xdp-fib")
	ctx := t.Context()
	all, err := host.Local.AllowedCPUs()
	if err != nil {
		t.Fatal(err)
	}
	cpus := []int{all[0].Number, all[1].Number}
	v.profile.Tuning.IRQCPUs = cpus

	for _, c := range v.cells {
		c.Cores = 2
		on := v.bed.Trial(c, 1)
		if err := on.Program(ctx); err != nil {
			t.Fatal(err)
		}
		_, err := trial.UnderLoad(func(_ context.Context, l *trial.Load) (result.Trial, error) {
			checkSpread(t, l, cpus)
			return result.Trial{}, nil
		})(ctx, on)
		if err != nil {
			t.Fatal(err)
		}
		if queues := onRouter(t, on.DUT, "ethtool -l in | tail -4"); !regexp.MustCompile(`RX:\s+1\n`).MatchString(queues) {
			t.Errorf("%s: left with\n%s", c.Path, queues)
		}
	}
}

func checkSpread(t *testing.T, l *trial.Load, cpus []int) {
	if len(l.Meter.Threads) == 0 {
		t.Skip(l.NoCPU)
	}
	r, err := l.Send(t.Context(), 1000, 400*time.Millisecond)
	cpu := r.CPU
	if err != nil || r.Status == result.Invalid || cpu.Cores != 2 {
		t.Fatalf("%s: %v, %s, %+v", l.Path, err, r.Reason, cpu)
	}
	for i, thread := range l.Meter.Threads {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
		if !strings.Contains(string(status), fmt.Sprintf("Cpus_allowed_list:\t%d\n", cpus[i])) {
			t.Errorf("%s: not on CPU %d alone:\n%s", l.Path, cpus[i], status)
		}
		if own, err := host.Local.Busy(host.Meter{Threads: []int{thread}}); err != nil || own.Time < cpu.Busy/20 {
			t.Errorf("%s: CPU %d did %v of %v: %v", l.Path, cpus[i], own.Time, cpu.Busy, err)
		}
	}
}
