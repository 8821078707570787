package trafficgen_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// holdUp takes a CPU away from its thread for 50 ms, half a second from now. A signal
// would not do: the test is PID 1 of its namespace, and cannot be stopped from there.
func holdUp(cpu int) <-chan error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with its priority
		time.Sleep(500 * time.Millisecond)
		var only unix.CPUSet
		only.Set(cpu)
		err := errors.Join(unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 99}, 0), unix.SchedSetaffinity(0, &only))
		for end := time.Now().Add(50 * time.Millisecond); time.Now().Before(end); {
			continue
		}
		done <- err
	}()
	return done
}

// The router passes twice the rate, and has room for 200 frames: 20 ms of the load.
func TestSteadySenderLeavesAGapWhereAnotherBursts(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) { // and not beside the others, whose CPU it takes
		const rate = 10_000
		r := newRouter(t, "r")
		r.shell(t, "tc qdisc add dev out root tbf rate 9600kbit burst 6000 limit 6000")
		g := open(t, r.config())
		for _, steady := range []bool{false, true} {
			cpu := runtime.NumCPU() - 1
			heldUp := holdUp(cpu)
			got := run(t, g, trafficgen.Plan{Rate: rate, Duration: time.Second, Steady: steady, Drain: shortDrain, CPUs: []int{cpu}})
			if err := <-heldUp; err != nil {
				testenv.Lacking(t, "a real-time priority: "+err.Error())
			}
			if got.Unsteady(rate) == "" || (got.Stall <= trafficgen.MaxLag(rate)) != steady || (got.Gaps > 40*time.Millisecond) != steady {
				t.Errorf("steady %v: %.0f pps, stall %v, gaps %v", steady, got.Rate, got.Stall, got.Gaps)
			}
			if steady && (got.Lost > 0 || got.Rate > 0.97*rate) {
				t.Errorf("lost %d at %.0f pps", got.Lost, got.Rate)
			}
			t.Logf("steady %v: lost %d", steady, got.Lost)
		}
	})
}

func TestLeadInGivesNoSamples(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		g := open(t, r.config())
		got := run(t, g, trafficgen.Plan{Rate: 200, Duration: time.Second, Probes: 200, LeadIn: 750 * time.Millisecond})
		// A sender that was held up moves a few probes across the line.
		if samples := got.Latency.Count(); got.Received < 150 || samples == 0 || samples > 100 {
			t.Errorf("%d samples of %d probes, want a quarter", samples, got.Received)
		}
	})
}

func TestIdleProbesWaitForEachOther(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		const n, service = 40, 2 * time.Millisecond
		// The relay serves one frame at a time, 200 times slower than the rate allows them.
		var left time.Time
		var queued atomic.Int64
		g := open(t, relayed(t, r, func(_ int, frame []byte, arrived time.Time, send func([]byte)) {
			if arrived.Before(left) {
				queued.Add(1)
			}
			time.Sleep(service)
			left = time.Now()
			send(frame)
		}))
		got := run(t, g, trafficgen.Plan{Probes: n, ProbeRate: 1e5})
		expect(t, got, trafficgen.OK, counts{Sent: n, Received: n})
		// On a busy machine the relay may outlast a timeout. What queued then is no sample.
		if q := queued.Load(); q > n/4 || got.Latency.Count() > n-q {
			t.Errorf("%d probes queued, and %d gave a sample", q, got.Latency.Count())
		}
	})
}

func TestProbesBehindALateOneGiveNoSample(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		var held [][]byte
		g := open(t, relayed(t, r, func(n int, frame []byte, _ time.Time, send func([]byte)) {
			if held = append(held, frame); n == 2 {
				for _, frame := range held {
					send(frame)
				}
			}
		}))
		got := run(t, g, trafficgen.Plan{Probes: 3})
		if expect(t, got, trafficgen.OK, counts{Sent: 3, Received: 3}); got.Latency.Count() != 1 {
			t.Errorf("%d samples, though only the first probe was alone", got.Latency.Count())
		}
	})
}

// With a full timeout for each lost probe this would take six minutes.
func TestLossyPathDoesNotWaitOutEveryProbe(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		r.onForward(t, "numgen inc mod 10 != 0 drop")
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		got, err := open(t, r.config()).Run(ctx, trafficgen.Plan{Probes: 4000, ProbeRate: 1e5})
		if err != nil {
			t.Fatal(err)
		}
		if expect(t, got, trafficgen.OK, counts{Sent: 4000, Received: 400, Lost: 3600}); got.Latency.Count() < 360 {
			t.Errorf("%d samples", got.Latency.Count())
		}
	})
}
