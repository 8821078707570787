package result_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/internal/runtest"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/histogram"
	"github.com/fwdbench/fwdbench/offload"
)

func read(t *testing.T, dir string) *result.Run {
	t.Helper()
	run, err := result.Read(dir)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestReadingNeedsNothingThatMeasures(t *testing.T) {
	const measures = `cilium/ebpf|netlink|fwdbench/(offload|trafficgen|kmod)$|fwdbench/harness/internal/(agent|trial|measure|store)`
	for packages, forbidden := range map[string]string{
		".": measures + `|viper|fwdbench/(profiles|offload/|harness/internal/)`,
		"../internal/rows ../internal/analysis ../internal/redact ../internal/figure ../internal/compare ../internal/plan ../internal/report/...": measures,
	} {
		out, err := exec.Command("go", append([]string{"list", "-deps"}, strings.Fields(packages)...)...).CombinedOutput()
		if err != nil || !strings.Contains(string(out), "fwdbench/harness/result") {
			t.Fatalf("%v\n%s", err, out)
		}
		for _, dependency := range regexp.MustCompile(`(?m)^.*(`+forbidden+`).*$`).FindAllString(string(out), -1) {
			t.Errorf("%s is imported by one of %s", dependency, packages)
		}
	}
}

// The facts that a format-1 run gains must be those that a new run would store.
func TestFormat1GainsTheFactsOfItsPathsAndDrivers(t *testing.T) {
	old := runtest.New("")
	var want []result.Path
	for _, name := range []string{"kernel", "xdp-fib", "xdp-table", "switchdev", "flower", "flower-software", "external"} {
		old.Latency(name).Lookup(result.BPFMethod)
		want = append(want, runtest.Path(name))
	}
	for _, driver := range []string{"veth", "tun", "virtio_net", "rocker", "netdevsim", "vmxnet3", "hv_netvsc", "ice", "mlx5_core"} {
		old.Boot(result.Boot{Driver: driver, Ports: []result.Port{{Driver: driver}}, TesterPorts: []result.Port{{Driver: driver}}})
	}
	old.Format, old.Paths = 1, nil
	dir := t.TempDir()
	header, err := json.Marshal(old.Run)
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, result.RunFile), header, 0o600),
		os.WriteFile(filepath.Join(dir, result.TrialsFile), nil, 0o600)); err != nil {
		t.Fatal(err)
	}

	run := read(t, dir)
	if diff := cmp.Diff(want, run.Paths); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for _, b := range run.Boots[1:] {
		if d := offload.DeviceOf(b.Driver); b.ForwardsInline != d.ForwardsInline || b.Ports[0].Virtual != d.Virtual || b.TesterPorts[0].Virtual != d.Virtual {
			t.Errorf("%s: %+v", b.Driver, b)
		}
	}
}

func TestReopenedFormat1BecomesFormat2WithTheSameRows(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	if err := os.CopyFS(dir, os.DirFS("testdata/format-1")); err != nil {
		t.Fatal(err)
	}
	was := read(t, dir)
	w, err := result.Reopen(dir, was, len(was.Trials))
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	is := read(t, dir)
	if diff := cmp.Diff(rows.Of(was), rows.Of(is), cmpopts.IgnoreUnexported(rows.Row{})); is.Format != 2 || diff != "" {
		t.Errorf("format %d, (-was +is):\n%s", is.Format, diff)
	}
}

// At 2 KB a trial, a run of 96,000 takes under 200 MB.
func TestATrialTakesLittleMemory(t *testing.T) {
	const trials, limit = 300, 2000
	random, made := rand.New(rand.NewPCG(1, 1)), runtest.New("")
	histograms := make([]result.Histogram, trials)
	for i := range histograms {
		samples := make([]int64, 4096)
		for j := range samples {
			samples[j] = int64(2000 + 200*random.ExpFloat64())
		}
		samples[0] = 5e6 // one stall, which gives a plain HdrHistogram 110 KB of buckets
		histograms[i] = histogram.New(samples...)
	}
	dir := made.Histograms("kernel", histograms...).Store(t)

	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // which empties the pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	run := read(t, dir)
	if each := (heap() - before) / int64(len(run.Trials)); each > limit || each < 500 {
		t.Errorf("a trial takes %d bytes, want from 500 to %d", each, limit)
	}
	runtime.KeepAlive(run)
	runtime.KeepAlive(made)
}
