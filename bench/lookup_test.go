package bench

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

// BenchmarkDir248AgainstFIB runs the part of the profile lookup-algorithms that
// has the real full view and random IPv4 destinations.
func BenchmarkDir248AgainstFIB(b *testing.B) {
	const target = 5
	testenv.NeedRoot(b)
	dir := filepath.Join(b.TempDir(), "run")
	cmd := exec.Command(testenv.Binary(b), "run", "lookup-algorithms", "--out", dir,
		"--set", "tables="+testenv.Data(b, realFullView), "--set", "families=4", "--set", "working_set=1000000",
		"--set", "algorithms=fib,dir-24-8", "--set", "lookups=1000000")
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	run, err := result.Read(dir)
	if err != nil {
		b.Fatal(err)
	}
	nanos := map[string]float64{}
	for _, row := range run.Rows() {
		if row.Metric != "lookup_p50" {
			continue
		}
		if row.Value == nil {
			b.Fatalf("%s is %s: %s", row.Cell, row.Status, row.Reason)
		}
		nanos[row.Algorithm] = *row.Value
		b.ReportMetric(*row.Value, row.Algorithm+"-ns")
	}
	ratio := nanos["fib"] / nanos["dir-24-8"]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ratio, "x-fib")
	if ratio < target {
		b.Errorf("dir-24-8 is %.1fx as fast as fib, want %dx", ratio, target)
	}
}
