package bench

import (
	"bytes"
	"fmt"
	"math"
	"net/netip"
	"testing"
	"time"

	"github.com/google/gopacket/pcapgo"
	"golang.org/x/perf/benchmath"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// BenchmarkSendKernelShare shows how little a faster send loop could still gain.
func BenchmarkSendKernelShare(b *testing.B) {
	testenv.IsolateBenchmark(b, func(b *testing.B) {
		cpuTime := func() (user, kernel float64) {
			var usage unix.Rusage
			if err := unix.Getrusage(unix.RUSAGE_SELF, &usage); err != nil {
				b.Fatal(err)
			}
			return float64(usage.Utime.Nano()), float64(usage.Stime.Nano())
		}
		config := sinkConfig(b)
		for _, config.Engine = range []trafficgen.Engine{trafficgen.Packet, trafficgen.XDP} {
			g := openGenerator(b, config)
			userBefore, kernelBefore := cpuTime()
			// The kernel splits the time by sampling, so it takes this long to be within 0.5%.
			runGenerator(b, g, trafficgen.Plan{Duration: 10 * time.Second, Drain: time.Millisecond})
			user, kernel := cpuTime()
			g.Close()

			share := 100 * (kernel - kernelBefore) / (kernel - kernelBefore + user - userBefore)
			b.ReportMetric(share, string(config.Engine)+"-kernel-%")
			if share <= 95 {
				b.Errorf("with the %s engine the kernel holds %.1f%% of the time; the target is over 95%%", config.Engine, share)
			}
		}
	})
}

// BenchmarkSendPacing judges the schedule by the generator's own clock readings,
// and the mean rate also by the kernel's stamps at the far end.
func BenchmarkSendPacing(b *testing.B) {
	testenv.IsolateBenchmark(b, func(b *testing.B) {
		const rounds, rate = 5, 100_000
		config := sinkConfig(b)
		config.RX = "sink"
		for _, config.Engine = range []trafficgen.Engine{trafficgen.Packet, trafficgen.XDP} {
			g := openGenerator(b, config)
			var onTime, rateError, arrivalsOnTime []float64
			for range rounds {
				r := runGenerator(b, g, trafficgen.Plan{Rate: rate, Count: rate})
				onTime = append(onTime, 100*(1-float64(r.Late)/float64(r.Sent)))

				arrivals := arrivalTimes(b, runGenerator(b, g, trafficgen.Plan{Rate: rate, Count: rate, Capture: rate}))
				achieved := float64(len(arrivals)-1) / (arrivals[len(arrivals)-1] - arrivals[0]) * 1e9
				rateError = append(rateError, 100*math.Abs(achieved/rate-1))
				arrivalsOnTime = append(arrivalsOnTime, shareOnGrid(arrivals, 1e9/rate, 1000))
			}
			g.Close()

			b.ReportMetric(middleOf(onTime), string(config.Engine)+"-on-time-%")
			b.ReportMetric(middleOf(arrivalsOnTime), string(config.Engine)+"-arrived-on-time-%")
			b.ReportMetric(middleOf(rateError), string(config.Engine)+"-rate-error-%")
			if middleOf(onTime) < 95 || middleOf(rateError) > 0.1 {
				b.Errorf("%s engine: %.1f%% of sends within 1 µs, rate off by %.3f%%; the targets are 95%% and 0.1%%", config.Engine, onTime, rateError)
			}
		}
	})
}

// arrivalTimes returns the nanoseconds at which frames crossed a direct link.
// There each frame is captured twice, and the second time on its arrival.
func arrivalTimes(b *testing.B, r trafficgen.Result) []float64 {
	file, err := pcapgo.NewReader(bytes.NewReader(r.Pcap))
	if err != nil {
		b.Fatal(err)
	}
	var times []float64
	var first time.Time
	left := map[string]bool{}
	for range 2 * r.Sent {
		frame, info, err := file.ReadPacketData()
		if err != nil {
			b.Fatal(err)
		}
		if first.IsZero() {
			first = info.Timestamp
		}
		if left[string(frame)] {
			times = append(times, float64(info.Timestamp.Sub(first)))
		}
		left[string(frame)] = true
	}
	return times
}

// shareOnGrid returns the percentage of times within tolerance of an even grid,
// which is shifted by their median delay.
func shareOnGrid(times []float64, interval, tolerance float64) float64 {
	delays := make([]float64, len(times))
	for i, t := range times {
		delays[i] = t - float64(i)*interval
	}
	usual, within := middleOf(delays), 0
	for _, d := range delays {
		if math.Abs(d-usual) <= tolerance {
			within++
		}
	}
	return 100 * float64(within) / float64(len(times))
}

// BenchmarkKernelAgainstItself compares two identical routers. Whatever difference
// it finds is the instrument's.
func BenchmarkKernelAgainstItself(b *testing.B) {
	testenv.IsolateBenchmark(b, func(b *testing.B) {
		const runs, rounds = 20, 10
		var differences, halfWidths []float64
		covered := 0
		for run := range runs {
			one, other := twinRouter(b, fmt.Sprint("one", run)), twinRouter(b, fmt.Sprint("other", run))
			paired := make([]float64, rounds)
			for i := range paired {
				paired[i] = medianDifference(b, one, other)
			}
			// As "fwdbench run" reports a difference.
			d := benchmath.AssumeNothing.Summary(benchmath.NewSample(paired, &benchmath.DefaultThresholds), 0.95)
			if d.Lo <= 0 && d.Hi >= 0 {
				covered++
			}
			differences, halfWidths = append(differences, d.Center), append(halfWidths, (d.Hi-d.Lo)/2)
		}
		b.Logf("differences, ns: %.1f", differences)
		b.Logf("half-widths, ns: %.1f", halfWidths)

		largest := 0.0
		for _, d := range differences {
			largest = max(largest, math.Abs(d))
		}
		b.ReportMetric(largest, "largest-difference-ns")
		b.ReportMetric(middleOf(halfWidths), "half-width-ns")
		b.ReportMetric(float64(covered), "of-20-cover-zero")
		if largest >= 25 || covered < 17 {
			b.Errorf("differences reach %.1f ns and %d of %d intervals cover zero; the targets are under 25 ns and 17", largest, covered, runs)
		}
	})
}

// medianDifference is one round: new sockets, and both routers probed in turn.
func medianDifference(b *testing.B, one, other trafficgen.Config) float64 {
	gens := []*trafficgen.Generator{openGenerator(b, one), openGenerator(b, other)}
	results, err := trafficgen.Interleave(b.Context(), trafficgen.Plan{Probes: 4096, ProbeRate: 100_000}, 64, gens...)
	if err != nil {
		b.Fatal(err)
	}
	var medians [2]int64
	for i, r := range results {
		var ok bool
		if medians[i], ok = r.Latency.Quantile(0.5); !ok || r.Status != trafficgen.OK {
			b.Fatalf("%s with %d samples: %s", r.Status, r.Latency.Count(), r.Reason)
		}
		gens[i].Close()
	}
	difference := float64(medians[0] - medians[1])
	if math.Abs(difference) > 100 {
		b.Logf("an odd round, with the deciles\n%v and\n%v", deciles(results[0].Latency), deciles(results[1].Latency))
	}
	return difference
}

func deciles(h trafficgen.Histogram) (ns [9]int64) {
	for i := range ns {
		ns[i], _ = h.Quantile(float64(i+1) / 10)
	}
	return ns
}

func twinRouter(b *testing.B, name string) trafficgen.Config {
	testenv.Shell(b, fmt.Sprintf(`
		echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6
		ip netns add %[1]s
		ip netns exec %[1]s sh -c 'cd /proc/sys/net; echo 1 > ipv4/ip_forward; echo 1 > ipv6/conf/default/disable_ipv6'
		ip link add %[1]s-tx up type veth peer name in address 02:00:00:00:00:01 netns %[1]s
		ip link add %[1]s-rx up type veth peer name out netns %[1]s
		ip -n %[1]s -batch - <<-END
		link set in up
		link set out up
		address add 198.18.0.1/24 dev in
		address add 198.18.1.1/24 dev out
		neighbour add 198.18.1.2 lladdr 02:00:00:00:00:02 dev out
		route add 198.19.0.0/16 via 198.18.1.2
		END
		until ip -n %[1]s link show out | grep -q 'state UP'; do sleep 0.01; done`, name))
	return trafficgen.Config{
		TX: name + "-tx", RX: name + "-rx",
		Gateway: trafficgen.MAC{2, 0, 0, 0, 0, 1},
		Targets: []trafficgen.Target{{Addr: netip.MustParseAddr("198.19.0.1"), NextHop: trafficgen.MAC{2, 0, 0, 0, 0, 2}}},
	}
}
