package bench

import (
	"cmp"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

// BenchmarkDir248AgainstFIB compares their latencies behind the common entry.
func BenchmarkDir248AgainstFIB(b *testing.B) {
	const target = 2
	nanos := timeLookups(b, "fib,dir-24-8")
	ratio := nanos["fib lookup_latency"] / nanos["dir-24-8 lookup_latency"]
	b.ReportMetric(ratio, "x-fib")
	if !(ratio >= target) {
		b.Errorf("dir-24-8 is %.1fx as fast as fib, want %dx", ratio, target)
	}
}

// BenchmarkDependentLookups shows that they wait out the cache misses which
// independent ones overlap.
func BenchmarkDependentLookups(b *testing.B) {
	const target = 2
	nanos := timeLookups(b, "dir-24-8")
	ratio := nanos["dir-24-8 lookup_latency"] / nanos["dir-24-8 lookup_p50"]
	b.ReportMetric(ratio, "x-independent")
	if !(ratio >= target) {
		b.Errorf("a dependent lookup takes %.1fx as long as an independent one, want %dx", ratio, target)
	}
}

// timeLookups runs the part of the profile lookup-algorithms that has the real full
// view and random IPv4 destinations. It returns the figures by algorithm and metric.
func timeLookups(b *testing.B, algorithms string) map[string]float64 {
	testenv.NeedRoot(b)
	dir := filepath.Join(b.TempDir(), "run")
	cmd := exec.Command(testenv.Binary(b), "run", "lookup-algorithms", "--out", dir,
		"--set", "tables="+testenv.Data(b, realFullView), "--set", "families=4", "--set", "working_set=1000000",
		"--set", "algorithms="+algorithms, "--set", "lookups=1000000")
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	var rows []struct {
		Cell, Metric, Algorithm, Status, Reason string
		Value                                   *float64
	}
	out, err := exec.Command(testenv.Binary(b), "export", dir).Output()
	if err := cmp.Or(err, json.Unmarshal(out, &rows)); err != nil {
		b.Fatal(err)
	}
	nanos := map[string]float64{}
	for _, row := range rows {
		if row.Metric != "lookup_p50" && row.Metric != "lookup_latency" {
			continue
		}
		if row.Value == nil {
			b.Fatalf("%s is %s: %s", row.Cell, row.Status, row.Reason)
		}
		nanos[row.Algorithm+" "+row.Metric] = *row.Value
		b.ReportMetric(*row.Value, row.Algorithm+"-"+row.Metric+"-ns")
	}
	b.ReportMetric(0, "ns/op")
	return nanos
}
