package bench

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// sinkConfig makes a veth pair, and sends into it to a MAC that is not the far
// end's. The kernel drops such frames on the first line of ip_rcv.
func sinkConfig(b *testing.B) trafficgen.Config {
	testenv.Shell(b, `
		echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6
		ip link add source type veth peer name sink
		ethtool -K sink gro on # which only frames from XDP pass through
		ip link set sink up
		ip link set source up
		until ip link show source | grep -q 'state UP'; do sleep 0.01; done`)
	return trafficgen.Config{
		TX:      "source",
		Gateway: trafficgen.MAC{2, 0, 0, 0, 0, 1},
		Targets: []trafficgen.Target{{Addr: netip.MustParseAddr("198.19.0.1")}},
	}
}

func openGenerator(b *testing.B, config trafficgen.Config) *trafficgen.Generator {
	g, err := trafficgen.Open(config)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { g.Close() })
	return g
}

func runGenerator(b *testing.B, g *trafficgen.Generator, plan trafficgen.Plan) trafficgen.Result {
	r, err := g.Run(b.Context(), plan)
	if err != nil {
		b.Fatal(err)
	}
	return r
}

func middleOf(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// A contender is a command that sends count 64-byte frames into the sink from CPU 0.
type contender struct {
	name    string
	command func(count int) string
}

func sendContenders(b *testing.B, fwdbench string) []contender {
	// The peers repeat one of our frames.
	g := openGenerator(b, sinkConfig(b))
	pcap := runGenerator(b, g, trafficgen.Plan{Probes: 1, Capture: 1, Drain: time.Millisecond}).Pcap
	g.Close()
	frame := pcap[len(pcap)-60:]

	// A file of many frames saves tcpreplay the work that it does once a loop.
	const fileHeader, pcapFrames = 24, 1000
	dir := b.TempDir()
	pcapFile, configFile := filepath.Join(dir, "frames.pcap"), filepath.Join(dir, "frame.cfg")
	for file, content := range map[string][]byte{
		pcapFile:   slices.Concat(pcap[:fileHeader], slices.Repeat(pcap[fileHeader:], pcapFrames)),
		configFile: fmt.Appendf(nil, "{ %s }\n", strings.ReplaceAll(fmt.Sprintf("% #x", frame), " ", ", ")),
	} {
		if err := os.WriteFile(file, content, 0o600); err != nil {
			b.Fatal(err)
		}
	}

	ours := func(engine string) contender {
		return contender{engine, func(count int) string {
			return fmt.Sprintf("%s send --tx source --gateway-mac 02:00:00:00:00:01 --to 198.19.0.1 --engine %s --count %d --drain 1ms", fwdbench, engine, count)
		}}
	}
	return []contender{
		ours("packet"),
		ours("xdp"),
		ours("redirect"),
		// Without --no-sock-mem and -Q, trafgen retunes the whole machine.
		{"trafgen", func(count int) string {
			return fmt.Sprintf("trafgen -i %s -o source -n %d -P1 --no-sock-mem -Q -C -S 512KiB", configFile, count)
		}},
		{"tcpreplay", func(count int) string {
			return fmt.Sprintf("tcpreplay -i source --topspeed --preload-pcap --loop %d %s", count/pcapFrames, pcapFile)
		}},
	}
}

// rate runs the contender and watches the sink's counter from outside. Only the
// middle of the run counts, so nobody pays for starting or stopping.
func (c contender) rate(b *testing.B, count int) float64 {
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	before := sinkFrames(b)
	var output []byte
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The exit status says nothing here: a run in which no frame returns is invalid.
		output, _ = exec.CommandContext(ctx, "taskset", append([]string{"-c", "0"}, strings.Fields(c.command(count))...)...).CombinedOutput()
	}()

	var times []time.Time
	var frames []int
	for running := true; running; {
		select {
		case <-done:
			running = false
		case <-time.After(10 * time.Millisecond):
			if n := sinkFrames(b) - before; n > count/10 && n < count*9/10 {
				times, frames = append(times, time.Now()), append(frames, n)
			}
		}
	}
	if got := sinkFrames(b) - before; got != count || len(times) < 2 {
		b.Fatalf("%s delivered %d of %d frames:\n%s", c.name, got, count, output)
	}
	last := len(times) - 1
	return float64(frames[last]-frames[0]) / times[last].Sub(times[0]).Seconds()
}

func sinkFrames(b *testing.B) int {
	text, err := os.ReadFile("/sys/class/net/sink/statistics/rx_packets")
	if err != nil {
		b.Fatal(err)
	}
	n, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		b.Fatal(err)
	}
	return n
}

func BenchmarkSendAgainstTrafgen(b *testing.B) {
	testenv.NeedPrograms(b, "trafgen", "tcpreplay", "taskset", "ethtool")
	fwdbench := testenv.Binary(b)
	testenv.IsolateBenchmark(b, func(b *testing.B) {
		const rounds, count = 9, 500_000
		contenders := sendContenders(b, fwdbench)
		rates := map[string][]float64{}
		for round := range rounds {
			for i := range contenders {
				c := contenders[(round+i)%len(contenders)]
				rates[c.name] = append(rates[c.name], c.rate(b, count))
			}
		}
		for name, r := range rates {
			b.ReportMetric(middleOf(r)/1e6, name+"-Mpps")
		}

		for _, target := range []struct {
			engine, peer string
			ratio        float64
		}{{"packet", "trafgen", 1.5}, {"xdp", "trafgen", 2}, {"redirect", "trafgen", 2}, {"packet", "tcpreplay", 1}} {
			ratios := make([]float64, rounds)
			for i := range ratios {
				ratios[i] = rates[target.engine][i] / rates[target.peer][i]
			}
			b.ReportMetric(middleOf(ratios), target.engine+"/"+target.peer)
			b.Logf("%s/%s by round: %.2f", target.engine, target.peer, ratios)
			if middleOf(ratios) < target.ratio {
				b.Errorf("the %s engine sends %.2f times as fast as %s; the target is %.2f", target.engine, middleOf(ratios), target.peer, target.ratio)
			}
		}
	})
}
