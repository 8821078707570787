package bench

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/offload/routes"
)

const realFullView = "tables/ris-as3333-20260511.txt.gz"

// BenchmarkLoadAgainstIPBatch times whole commands. Ours starts from the gzipped
// list and ends by reading the routes back; ip gets its commands ready-made.
func BenchmarkLoadAgainstIPBatch(b *testing.B) {
	const (
		rounds        = 3
		gatewayTarget = 6
		objectTarget  = 9
		residentLimit = 100e6
	)
	binary, file := testenv.Binary(b), fullViewFile(b)
	table := openBenchTable(b, file)
	batch := writeIPBatch(b, table)

	var gatewayRatios, objectRatios []float64
	peak := 0
	for round := range rounds {
		peer, peerPeak := timeTableLoad(b, table, exec.Command("ip", "-batch", batch))
		gateway, gatewayPeak := timeTableLoad(b, table, routesLoadCommand(binary, file))
		object, objectPeak := timeTableLoad(b, table, routesLoadCommand(binary, file, "--nexthop-objects"))
		b.Logf("round %d: ip -batch %.1f s (%d MB), gateway routes %.2f s, nexthop objects %.2f s", round+1, peer, peerPeak/1e6, gateway, object)
		gatewayRatios, objectRatios = append(gatewayRatios, peer/gateway), append(objectRatios, peer/object)
		peak = max(peak, gatewayPeak, objectPeak)
	}

	gateway, object := middleValue(gatewayRatios), middleValue(objectRatios)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(gateway, "x-gateway")
	b.ReportMetric(object, "x-objects")
	b.ReportMetric(float64(peak)/1e6, "MB-resident")
	if gateway < gatewayTarget || object < objectTarget || peak >= residentLimit {
		b.Errorf("%.1fx with gateway routes, %.1fx with nexthop objects, %d MB; want %dx, %dx, under %.0f MB",
			gateway, object, peak/1e6, gatewayTarget, objectTarget, residentLimit/1e6)
	}
}

// BenchmarkTableScaling compares ten million prefixes with one million. The
// lists are shuffled, which is the hard case for the reader.
func BenchmarkTableScaling(b *testing.B) {
	const small, large = "synthetic:full-view:1M", "synthetic:full-view:10M"
	b.Run("generate", func(b *testing.B) {
		compareTenfold(b, func() { openBenchTable(b, small) }, func() { openBenchTable(b, large) })
	})
	b.Run("read", func(b *testing.B) {
		reader := func(spec string) func() {
			list := shuffledList(openBenchTable(b, spec))
			return func() {
				if _, _, err := routes.Read(bytes.NewReader(list)); err != nil {
					b.Fatal(err)
				}
			}
		}
		compareTenfold(b, reader(small), reader(large))
	})
}

// compareTenfold runs small ten times for each run of large, half before and
// half after, so that both see the same drift of the machine.
func compareTenfold(b *testing.B, small, large func()) {
	const rounds, target = 3, 12
	repeat := func(n int, f func()) float64 {
		start := time.Now()
		for range n {
			f()
		}
		return time.Since(start).Seconds()
	}
	var ratios []float64
	for round := range rounds {
		before, tenMillion, after := repeat(5, small), repeat(1, large), repeat(5, small)
		million := (before + after) / 10
		b.Logf("round %d: 1M in %.2f s, 10M in %.2f s", round+1, million, tenMillion)
		ratios = append(ratios, tenMillion/million)
	}
	ratio := middleValue(ratios)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ratio, "10M/1M")
	if ratio > target {
		b.Errorf("10M prefixes cost %.1f times what 1M do, want at most %d", ratio, target)
	}
}

// fullViewFile returns the real full view, or else a synthetic one, gzipped.
func fullViewFile(b *testing.B) string {
	path := filepath.Join(testenv.Root(), "..", "shared", "data", realFullView)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	b.Log("the real full view is absent: using the synthetic one")
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	if _, err := w.Write(shuffledList(openBenchTable(b, "synthetic:full-view"))); err != nil || w.Close() != nil {
		b.Fatal("compressing the table failed")
	}
	path = filepath.Join(b.TempDir(), "full-view.txt.gz")
	if err := os.WriteFile(path, zipped.Bytes(), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}

func shuffledList(table *routes.Table) (list []byte) {
	for f := range tableGateways {
		for p := range table.Shuffled(f, 1) {
			list = append(p.AppendTo(list), '\n')
		}
	}
	return list
}

// writeIPBatch lists the routes in address order, as a router's dump has them.
func writeIPBatch(b *testing.B, table *routes.Table) string {
	var script []byte
	for _, f := range []routes.Family{routes.IPv4, routes.IPv6} {
		for p := range table.All(f) {
			script = fmt.Appendf(script, "route add %v via %s dev out\n", p, tableGateways[f])
		}
	}
	path := filepath.Join(b.TempDir(), "batch")
	if err := os.WriteFile(path, script, 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}

// timeTableLoad runs cmd in a fresh router and checks that it loaded the table.
func timeTableLoad(b *testing.B, table *routes.Table, cmd *exec.Cmd) (seconds float64, peakBytes int) {
	router := newTableRouter(b)
	defer router.close()
	router.do(func() error {
		var output bytes.Buffer
		cmd.Stdout, cmd.Stderr = &output, &output
		start := time.Now()
		if err := cmd.Start(); err != nil {
			return err
		}
		peak := make(chan int)
		go func() { peak <- watchResident(cmd.Process.Pid) }()
		err := cmd.Wait()
		seconds, peakBytes = time.Since(start).Seconds(), <-peak
		if err != nil {
			return fmt.Errorf("%v: %w\n%s", cmd, err, &output)
		}
		return nil
	})
	if got, want := router.gatewayRoutes(), table.Len(routes.IPv4)+table.Len(routes.IPv6); got != want {
		b.Fatalf("%v left %d routes, want %d", cmd, got, want)
	}
	return seconds, peakBytes
}

// watchResident follows a process's high-water mark until it ends. The figure
// in its rusage would include the memory of the process that forked it.
func watchResident(pid int) (peakBytes int) {
	for ; ; time.Sleep(20 * time.Millisecond) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if err != nil {
			return peakBytes
		}
		for lines := bufio.NewScanner(bytes.NewReader(status)); lines.Scan(); {
			var kiB int
			if _, err := fmt.Sscanf(lines.Text(), "VmHWM: %d kB", &kiB); err == nil {
				peakBytes = kiB << 10
			}
		}
	}
}
