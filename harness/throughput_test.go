package harness

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/internal/trial"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

// openLoaded opens one round of short searches on the kernel path.
func openLoaded(t *testing.T, overrides ...string) *deviceRun {
	t.Helper()
	return openSmall(t, append([]string{
		"measure=throughput", "paths=kernel", "families=4", "rounds=1", "throughput.loads=[]",
		"throughput.duration=300ms", "throughput.latency_duration=300ms", "throughput.drain=50ms", "throughput.width=5",
	}, overrides...)...)
}

func needTwoCPUs(t *testing.T) {
	t.Helper()
	if runtime.NumCPU() < 2 {
		testenv.Lacking(t, "two CPUs")
	}
}

func only(t *testing.T, rows map[string]rows.Row) rows.Row {
	t.Helper()
	if len(rows) != 1 {
		t.Fatalf("want one row: %v", rows)
	}
	return slices.Collect(maps.Values(rows))[0]
}

// Tbf lets 2,000 frames a second through, and 200 more in each trial: 2,667 a second in all.
func TestRouterWithAKnownLimit(t *testing.T) {
	needTwoCPUs(t)
	v := openLoaded(t, "measure=loss-curve", "throughput.loads=[0,50]", "throughput.max_rate=8000", "throughput.curve_step=50",
		"throughput.drain=150ms", "throughput.rest=80ms") // in which the bucket fills again
	onRouter(t, v.bed.DUTs[0], "tc qdisc add dev out root tbf rate 960kbit burst 9000 limit 3000")
	pdr := only(t, finish(t, v, "pdr"))
	if pdr.Value == nil || pdr.ForwardedBy != "kernel" || len(pdr.Departures) == 0 || pdr.LineRate != nil {
		t.Fatalf("%+v", pdr)
	}
	if *pdr.Value > 2750 || *pdr.Value < 2400 && !pdr.AtLeast {
		t.Errorf("PDR is %v: %v", *pdr.Value, pdr.Findings)
	}
	if cpu := only(t, rowsOf(t, v, "cpu_per_packet")); cpu.Value == nil || cpu.CPUMethod != "thread" || *cpu.Value < 100 || *cpu.CPUBusy > 0.9 {
		t.Errorf("%+v", cpu)
	}

	measured := 0
	for _, row := range rowsOf(t, v, "loss") {
		if row.Status == result.GeneratorLimited { // on a busy machine
			continue
		}
		if measured++; row.Value == nil {
			t.Fatalf("%s is %s: %s", row.Cell, row.Status, row.Reason)
		}
		load, loss := *pdr.Value*float64(*row.LoadPercent)/100, 0.0
		if row.Measure == result.LossCurve {
			load = 80 * float64(*row.LoadPercent)
			loss = 100 * (1 - 2667/load)
		}
		if math.Abs(float64(*row.Load)-load) > load/50 || math.Abs(*row.Value-loss) > 5 {
			t.Errorf("%s lost %v%% at %d pps, want %.0f%% at %.0f", row.Cell, *row.Value, *row.Load, loss, load)
		}
	}
	t.Logf("PDR %v, %s; %d of 4 steady loads were kept", *pdr.Value, pdr.Status, measured)
}

func TestRouterWithItsOwnCoreDropsAndIsPutBack(t *testing.T) {
	needTwoCPUs(t)
	v := openLoaded(t, "throughput.cores=1", "throughput.width=50")
	s := v.bed.DUTs[0]
	// A thousand rules make the router slower than any sender.
	onRouter(t, s, `{ echo 'table ip slow { chain c { type filter hook forward priority 0;'
		for port in $(seq 1000 2000); do echo "udp dport $port counter"; done; echo '}; }'; } | nft -f -`)
	look := "unshare -m sh -c 'mount -t sysfs none /sys; cat /sys/class/net/in/threaded'; ethtool -k in"
	before := onRouter(t, s, look)
	finish(t, v, "pdr")

	first := stored(t, v).Trials[0].Search.Steps[0]
	if e := first.Evidence; first.Lost == 0 || e.KernelForwarded != e.Returned || e.Returned >= e.Sent {
		t.Errorf("at full speed the router dropped nothing ahead of its stack: %+v, %+v", first, e)
	}
	if after := onRouter(t, s, look); after != before {
		t.Errorf("the port was\n%s\nand is now\n%s", before, after)
	}
}

func TestSearchThatTheEvidenceContradicts(t *testing.T) {
	v := openLoaded(t, "throughput.loads=[50]", "throughput.max_rate=2000")
	if err := v.on(v.cells[0]).Activate(t.Context()); err != nil {
		t.Fatal(err)
	}
	// The router forwards each frame twice.
	onRouter(t, v.bed.DUTs[0], `mac=$(ip -br link show in | awk '{print $3}')
		ip link add loop up type veth peer name back address $mac; ip link set back up
		sysctl -qw net.ipv4.conf.back.forwarding=1 net.ipv4.conf.back.rp_filter=0; ip address add 198.18.9.1/32 dev back
		nft 'add table netdev n; add chain netdev n c { type filter hook ingress device in priority 0; }; add rule netdev n c dup to loop'`)
	wantRow(t, only(t, finish(t, v, "pdr")), result.Invalid, "kernel", "forwarded other traffic too")
	wantRow(t, only(t, rowsOf(t, v, "latency_p50")), result.Failed, "unknown", "gave no rate")
	if steps := stored(t, v).Trials[0].Search.Steps; len(steps) != 1 {
		t.Errorf("the search went on for %d trials", len(steps))
	}
}

func TestLoadsThatCannotBeMeasured(t *testing.T) {
	v := openLoaded(t, "throughput.cores=1024")
	wantRow(t, only(t, finish(t, v, "pdr")), result.Unsupported, "unknown", "CPUs, not 1024")

	v.profile.CountInstructions = true
	if err := trial.CheckLoad(t.Context(), v.on(v.cells[0])); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "no clock") {
		t.Errorf("on a counting guest: %v", err)
	}
}

func TestCompetingCPUIsTakenUnderLoad(t *testing.T) {
	needTwoCPUs(t)
	v := openLoaded(t, "throughput.max_rate=1000")
	// The subshell ends at once, so the loop is no descendant of this run.
	pid := strings.TrimSpace(testenv.Shell(t, "(timeout 60 sh -c 'while :; do :; done' >/dev/null 2>&1 & echo $!)"))
	defer testenv.Shell(t, "kill "+pid+" || true")
	finish(t, v, "pdr")
	if share := stored(t, v).Boots[0].CompetingCPU; share == nil || *share < 0.1/float64(runtime.NumCPU()) {
		t.Errorf("a busy loop went unnoticed: %v", share)
	}
}

func TestRouterRestsAfterEachLoad(t *testing.T) {
	const rest = 500 * time.Millisecond
	v := openLoaded(t, "throughput.max_rate=200", "throughput.duration=50ms", "throughput.rest="+rest.String())
	start := time.Now()
	finish(t, v, "pdr")
	if steps := len(stored(t, v).Trials[0].Search.Steps); time.Since(start) < time.Duration(steps)*rest {
		t.Errorf("%d trials in %v", steps, time.Since(start))
	}
}

func TestForwardingRateOfARouterWithAKnownLimit(t *testing.T) {
	needTwoCPUs(t)
	for engine, closedLoop := range map[string]bool{"auto": true, "packet": false} {
		t.Run(engine, func(t *testing.T) {
			v := openLoaded(t, "measure=forwarding-rate", "rounds=2", "throughput.overload_duration=1s", "throughput.engine="+engine)
			onRouter(t, v.bed.DUTs[0], "tc qdisc add dev out root tbf rate 9600kbit burst 60000 limit 30000") // 20,000 a second
			if row := only(t, finish(t, v, "forwarding_rate")); row.Value == nil || row.AtLeast || *row.Value < 18000 || *row.Value > 21500 {
				t.Errorf("want 20,000 frames a second: %+v", row)
			}
			if frames := stored(t, v).Trials[1].Frames; frames.ClosedLoop != closedLoop {
				t.Errorf("%+v", frames)
			}
		})
	}
}

// What the paths cost is a matter for the benchmarks. This is about which of them are compared.
func TestXDPIsRankedOnlyOnRawFrames(t *testing.T) {
	for engine, ranked := range map[string]bool{"auto": true, "packet": false} {
		t.Run(engine, func(t *testing.T) {
			v := openSmall(t, "measure=latency", "families=4", "throughput.engine="+engine)
			for _, row := range finish(t, v, "latency_p50") {
				if row.Path == "xdp-fib" && (row.Value == nil || (row.Delta != nil) != ranked || (row.Caveat == "") != ranked) {
					t.Errorf("%+v", row)
				}
			}
			figures := figure.Where(figure.Of(stored(t, v)), func(f *figure.Figure) bool { return f.Main })
			if why := figure.Unlike(figures[0], figures[1]); (why == "") != ranked {
				t.Errorf("%s and %s are unlike in this: %q", figures[0].Path, figures[1].Path, why)
			}
		})
	}
}

func TestForwardingRateOnASendersCoreIsOnlyABound(t *testing.T) {
	v := openLoaded(t, "measure=forwarding-rate", fmt.Sprint("throughput.queues=", runtime.NumCPU()))
	if row := only(t, finish(t, v, "forwarding_rate")); row.Status != result.GeneratorLimited || !strings.Contains(row.Reason, "sender's core") {
		t.Errorf("%+v", row)
	}
}
