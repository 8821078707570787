package compare_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/perf/benchfmt"

	"github.com/fwdbench/fwdbench/harness/internal/compare"
	"github.com/fwdbench/fwdbench/harness/internal/runtest"
	"github.com/fwdbench/fwdbench/harness/result"
)

// medians reads an export as benchstat does, and returns the values that it would pool, by name and unit.
func medians(t *testing.T, runs ...*runtest.Run) (map[string][]float64, benchfmt.UnitMetadataMap) {
	t.Helper()
	var all []*result.Run
	for _, run := range runs {
		all = append(all, run.Run)
	}
	var text strings.Builder
	if err := compare.Benchstat(&text, all...); err != nil {
		t.Fatal(err)
	}
	pooled, reader := map[string][]float64{}, benchfmt.NewReader(strings.NewReader(text.String()), "export")
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			t.Error(record)
		case *benchfmt.Result:
			if v := record.Values[0]; strings.Contains(v.Unit, "p50") || strings.Contains(v.Unit, "pdr") {
				key := fmt.Sprint(record.Name, " ", v.Unit)
				pooled[key] = append(pooled[key], v.Value)
			}
		}
	}
	return pooled, reader.Units()
}

func TestBenchstatsReaderGetsEveryRound(t *testing.T) {
	const workload = "/family=4/table=edge/frame_size=64/destinations=random/working_set=100/measure=latency latency_p50-sec"
	got, _ := medians(t, timed(1000, 1500).Latency("two words\n", 7).Latency("flower", 9).Spoil(result.Invalid, "trapped").Throughput("kernel", true, 1e6))
	want := map[string][]float64{"Forward/path=kernel" + workload: {1e-6, 1.5e-6}, "Forward/path=two%20words%0A" + workload: {7e-9}}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if _, units := medians(t, counting().Lookup(result.ModuleMethod, 300)); units.Get("lookup_p50-instructions", "assume") == nil {
		t.Error("counts are not marked exact")
	}
}

func TestBenchstatPoolsOnlyRunsOfOneThing(t *testing.T) {
	on := func(table, checksum string) *runtest.Run {
		r := runtest.New("a")
		r.Tables[0].Name, r.Tables[0].Checksum, r.Next.Table = table, checksum, table
		return r.Latency("kernel", 1000)
	}
	laidOut := func(bytes int64) *runtest.Run {
		r := runtest.New("a").Latency("xdp-table", 1000)
		r.Trials[0].Installed.Bytes = bytes
		return r
	}
	for name, tt := range map[string]struct {
		a, b  *runtest.Run
		names int
	}{
		"layouts":            {laidOut(32), laidOut(32 << 20), 2},
		"repeats":            {timed(1000), timed(2000), 1},
		"devices":            {timed(1000), runtest.New("b").Latency("kernel", 2000), 2},
		"similar names":      {on("pop a/full", "1"), on("pop_a_full", "1"), 2},
		"tables of one name": {on("full", "1"), on("full", "2"), 2},
	} {
		if got, _ := medians(t, tt.a, tt.b); len(got) != tt.names {
			t.Errorf("%s: want %d names, got %v", name, tt.names, got)
		}
	}
}
