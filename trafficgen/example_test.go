package trafficgen_test

import (
	"context"
	"fmt"
	"log"
	"net/netip"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

// Loss and latency at 100,000 frames a second.
func Example() {
	targets, err := trafficgen.TargetsIn(netip.MustParsePrefix("198.19.0.0/16"), 1000, trafficgen.MAC{})
	if err != nil {
		log.Fatal(err)
	}
	g, err := trafficgen.Open(trafficgen.Config{TX: "eth1", RX: "eth2", Gateway: trafficgen.MAC{2, 0, 0, 0, 0, 1}, Targets: targets})
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()

	r, err := g.Run(context.Background(), trafficgen.Plan{Rate: 100_000, Duration: 10 * time.Second})
	switch p99, ok := r.Latency.Quantile(0.99); {
	case err != nil:
		log.Print(err)
	case r.Status != trafficgen.OK:
		fmt.Printf("%s: %s\n", r.Status, r.Reason)
	case ok:
		fmt.Printf("lost %d of %d, p99 %v\n", r.Lost, r.Sent, time.Duration(p99))
	}
}

// The idle latency of two routers, with the machine's drift falling on both alike.
func ExampleInterleave() {
	var routers []*trafficgen.Generator
	for _, port := range []string{"eth1", "eth2"} {
		g, err := trafficgen.Open(trafficgen.Config{
			TX:      port,
			Gateway: trafficgen.MAC{2, 0, 0, 0, 0, 1},
			Targets: []trafficgen.Target{{Addr: netip.MustParseAddr("2001:2:0:1::1")}},
		})
		if err != nil {
			log.Print(err)
			return
		}
		defer g.Close()
		routers = append(routers, g)
	}

	results, err := trafficgen.Interleave(context.Background(), trafficgen.Plan{Probes: 4096, ProbeRate: 10_000}, 64, routers...)
	if err != nil {
		log.Print(err)
	}
	for _, r := range results {
		median, ok := r.Latency.Quantile(0.5)
		fmt.Println(r.Status, median, ok)
	}
}

// The loss in each direction, with both loaded at once.
func ExampleSender() {
	to := func(addr string) []trafficgen.Target { return []trafficgen.Target{{Addr: netip.MustParseAddr(addr)}} }
	var sender trafficgen.Sender
	defer sender.Close()

	results, err := sender.Send(context.Background(), trafficgen.Workload{
		Streams: []trafficgen.Config{
			{TX: "eth1", RX: "eth2", Gateway: trafficgen.MAC{2, 0, 0, 0, 0, 1}, Targets: to("198.19.0.2")},
			{TX: "eth2", RX: "eth1", Gateway: trafficgen.MAC{2, 0, 0, 0, 0, 2}, Targets: to("198.18.0.2"), Source: netip.MustParseAddr("198.19.0.2")},
		},
		Plan: trafficgen.Plan{Rate: 100_000, Duration: 10 * time.Second},
	})
	if err != nil {
		log.Print(err)
	}
	for _, r := range results {
		fmt.Printf("%s: lost %d of %d\n", r.Status, r.Lost, r.Sent)
	}
}

func ExampleHistogram_Quantile() {
	h := trafficgen.NewHistogram(1500, 1510, 1520, 1530, 1540, 1550, 1990)
	fmt.Println(h.Quantile(0.5))
	fmt.Println(h.Quantile(0.99)) // seven samples say nothing about one frame in a hundred
	// Output:
	// 1530 true
	// 0 false
}
