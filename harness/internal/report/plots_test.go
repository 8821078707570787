package report_test

import (
	"fmt"
	"testing"

	"github.com/fwdbench/fwdbench/harness/internal/runtest"
	"github.com/fwdbench/fwdbench/harness/result"
)

func TestPlotsKeepClocksApartAndNeedData(t *testing.T) {
	measured := runtest.New("").Boot(result.Boot{Device: "real", Ports: []result.Port{{Driver: "mlx5_core", SpeedMbps: 100_000}}})
	for _, size := range []int{64, 1518} {
		measured.Next.FrameSize = size
		measured.Throughput("kernel", false, 1e6).Throughput("flower", true, 4e6)
	}
	measured.Latency("kernel", drifting...).Latency("flower", tiny...).Spoil(result.Invalid, "trapped")
	emulated := runtest.New("").Boot(result.Boot{Device: "qemu", Emulated: true}).Latency("kernel", halved...)

	plots := render(t, emulated, measured).all("figure")
	if len(plots) != 3 {
		t.Fatalf("%d plots, want two of latency and one of throughput", len(plots))
	}
	wantText(t, plots[0].text("svg"), "Latency by percentile", "real", "!qemu", "!EMULATED", "!flower")
	wantText(t, plots[0].text("figcaption"), "No figure (invalid): “flower path”")
	wantText(t, plots[1].text("svg"), "qemu", "EMULATED", "!real")
	wantText(t, plots[2].text("svg"), "Throughput against frame size", "line rate at 100 Gbit/s", "at least: the generator's limit")
}

func TestCostsAcrossKernelsAndTables(t *testing.T) {
	kernels := runtest.New("")
	for i, kernel := range []string{"6.1", "6.12"} {
		kernels.Boot(result.Boot{Device: "guest", Asked: result.BootSpec{Kernel: kernel}, Emulated: true, Counted: true}).Lookup(result.ModuleMethod, int64(300-20*i))
	}
	wantText(t, render(t, kernels).text("svg"), "Independent lookup by kernel", "Linux 6.1 Linux 6.12 300 instructions 280 instructions", "not time")

	tables := runtest.New("a")
	for i, routes := range []int{10, 1000, 100_000} {
		tables.Next.Table = fmt.Sprint("table-", i)
		tables.Tables = append(tables.Tables, result.Table{Name: tables.Next.Table, IPv4: routes})
		tables.Lookup(result.BPFMethod, drifting...)
	}
	wantText(t, render(t, tables).text("svg"), "Independent lookup against table size", "Routes, log scale", "100,000", "!by kernel")
}
