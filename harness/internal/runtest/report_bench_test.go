package runtest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/runtest"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

// BenchmarkReportOfTenThousandTrials times the whole command. Its peer is export,
// which reads the same run and derives the same rows.
func BenchmarkReportOfTenThousandTrials(b *testing.B) {
	const limit = 10 * time.Second
	binary, dir, file := testenv.Binary(b), runtest.Large().Store(b), filepath.Join(b.TempDir(), "report.html")
	timed := func(args ...string) time.Duration {
		start := time.Now()
		if err := exec.Command(binary, args...).Run(); err != nil {
			b.Fatalf("fwdbench %s: %v", args[0], err)
		}
		return time.Since(start)
	}
	peer, took := timed("export", dir), timed("report", dir, "--out", file)
	info, err := os.Stat(file)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took.Seconds(), "s")
	b.ReportMetric(took.Seconds()/peer.Seconds(), "x-export")
	b.ReportMetric(float64(info.Size())/1e6, "MB")
	if took >= limit {
		b.Errorf("the report took %v, want under %v", took, limit)
	}
}
