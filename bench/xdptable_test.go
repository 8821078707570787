package bench

import (
	"net"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// An xdpBench sends through a router into a sink. A veth does all of that on the
// sender's core, which never waits, so frames a second are frames a CPU-second.
// The sender's own cost is in every figure.
type xdpBench struct {
	*testing.B
	router *offload.Router
	drop   *ebpf.Program
}

func (b xdpBench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func openXDPBench(tb *testing.B, table *routes.Table, paths ...string) (b xdpBench) {
	testenv.Shell(tb, `
		ip link add source type veth peer name in
		ip link add out type veth peer name sink
		for port in source sink; do echo 1 > /proc/sys/net/ipv6/conf/$port/disable_ipv6; ip link set $port up; done`)
	var err error
	b.B = tb
	b.router, err = offload.Open(offload.Ports{Ingress: "in", Egress: "out", MTU: 1500})
	b.must(err)
	for _, name := range paths {
		path, err := b.router.Path(name)
		b.must(err)
		_, err = path.Program(b.Context(), table)
		b.must(err)
	}
	const xdpDrop = 1
	b.drop, err = ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.XDP, Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, xdpDrop), asm.Return()}})
	b.must(err)
	return b
}

// rate gives each path the sink that is cheapest for it, one that takes frames as
// they come: a program drops XDP frames, and the stack drops socket buffers for
// their MAC. A program in the kernel path's sink would slow it by a copy.
func (b xdpBench) rate(name string, g *trafficgen.Generator, count uint64) float64 {
	path, err := b.router.Path(name)
	b.must(err)
	if name != "kernel" {
		sink, err := net.InterfaceByName("sink")
		b.must(err)
		attached, err := link.AttachXDP(link.XDPOptions{Program: b.drop, Interface: sink.Index, Flags: link.XDPDriverMode})
		b.must(err)
		defer attached.Close()
	}
	b.must(path.Activate(b.Context()))
	before, err := path.Counters()
	b.must(err)
	sunk := sinkFrames(b.B)

	r := runGenerator(b.B, g, trafficgen.Plan{Count: count, Duration: 30 * time.Second, Drain: time.Millisecond})

	after, err := path.Counters()
	b.must(err)
	// The sink also counts the router's few multicast frames.
	evidence := offload.Evidence{Sent: int64(r.Sent), Returned: min(int64(sinkFrames(b.B)-sunk), int64(r.Sent)), Counters: after.Since(before)}
	kind, _ := offload.KindOf(name)
	if _, err := kind.Judge(name, evidence); err != nil || evidence.Returned != int64(count) {
		b.Fatalf("%s delivered %d of %d frames: %v", name, evidence.Returned, count, err)
	}
	b.must(path.Deactivate(b.Context()))
	return r.Rate
}

func BenchmarkXDPTableAgainstKernel(b *testing.B) {
	file := testenv.Data(b, "tables/ris-as3333-20260511.txt.gz")
	testenv.IsolateBenchmark(b, func(b *testing.B) {
		const rounds, count, target = 21, 200_000, 1.4
		paths := []string{"kernel", "xdp-fib", "xdp-table"}
		table, _, err := routes.Open(file, 1)
		if err != nil {
			b.Fatal(err)
		}
		table, _ = table.Only(routes.IPv4).Routable()
		bench := openXDPBench(b, table, paths...)

		destinations, err := table.Destinations(routes.IPv4, routes.Random, 1<<20, 1)
		bench.must(err)
		config := trafficgen.Config{TX: "source", Gateway: bench.router.Device().MAC, Engine: trafficgen.XDP}
		for _, addr := range destinations {
			config.Targets = append(config.Targets, trafficgen.Target{Addr: addr})
		}
		g := openGenerator(b, config)

		rates := map[string][]float64{}
		for round := range rounds {
			for i := range paths {
				name := paths[(round+i)%len(paths)]
				rates[name] = append(rates[name], bench.rate(name, g, count))
			}
		}
		b.ReportMetric(middleOf(rates["kernel"])/1e6, "kernel-Mpps")
		for _, name := range paths[1:] {
			ratios := make([]float64, rounds)
			for i := range ratios {
				ratios[i] = rates[name][i] / rates["kernel"][i]
			}
			b.ReportMetric(middleOf(rates[name])/1e6, name+"-Mpps")
			b.ReportMetric(middleOf(ratios), name+"/kernel")
			b.Logf("%s/kernel by round: %.2f", name, ratios)
			if name == "xdp-table" && middleOf(ratios) < target {
				b.Errorf("xdp-table forwards %.2f times as many frames as the kernel; the target is %.2f", middleOf(ratios), target)
			}
		}
	})
}
