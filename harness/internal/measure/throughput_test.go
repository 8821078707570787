package measure_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

// searchedRun has one search on the kernel path, which found 2 Mpps, and one
// with XDP, on 10G ports.
func searchedRun(virtual bool, xdp result.Trial) *result.Run {
	run := &result.Run{Paths: paths, Boots: []result.Boot{{Ports: []result.Port{{Virtual: virtual, SpeedMbps: 10_000}}}}}
	kernel := result.Trial{Status: result.OK, Search: &result.SearchTrial{
		NDR: result.Bounds{Lower: 1.9e6, Upper: 1.91e6}, PDR: result.Bounds{Lower: 2e6, Upper: 2.01e6},
		CPU: &result.CPUTime{Busy: 3 * time.Second, Cores: 2, Duration: 2 * time.Second, Frames: 4e6, Method: "idle"},
	}}
	for path, trial := range map[string]result.Trial{"kernel": kernel, "xdp-fib": xdp} {
		run.Cells = append(run.Cells, result.Cell{Name: path, Measure: result.Throughput, Path: path, Family: 4, FrameSize: 64})
		trial.Cell, trial.Round = path, 1
		trial.Search.FrameSize, trial.Search.LineRate = 64, run.Boots[0].LineRate(64)
		run.Trials = append(run.Trials, trial)
	}
	return run
}

// wantRates compares status, value, delta and at_least, by cell and metric.
func wantRates(t *testing.T, run *result.Run, want map[string]string) {
	t.Helper()
	text := func(v *float64) string {
		if v == nil {
			return "null"
		}
		return fmt.Sprintf("%.2f", *v)
	}
	got := map[string]string{}
	for _, r := range rows.Of(run) {
		got[r.Cell+" "+r.Metric] = fmt.Sprint(r.Status, " ", text(r.Value), " ", text(r.Delta), " ", r.AtLeast)
		got[r.Cell+" cpu_busy"], got[r.Cell+" line_rate"] = text(r.CPUBusy), text(r.LineRate)
	}
	for key, value := range want {
		if got[key] != value {
			t.Errorf("%s: %q, want %q", key, got[key], value)
		}
	}
}

func TestRatesOnARealPort(t *testing.T) {
	full := result.Bounds{Lower: 14_880_952}
	wantRates(t, searchedRun(false, result.Trial{Status: result.OK, Search: &result.SearchTrial{NDR: full, PDR: full}}), map[string]string{
		"kernel pdr":             "ok 2000000.00 null false",
		"kernel ndr_upper":       "ok 1910000.00 null false",
		"kernel pdr_bps":         "ok 1344000000.00 null false", // 84 bytes on the wire
		"kernel pdr_line_share":  "ok 13.44 null false",
		"kernel cpu_per_packet":  "ok 750.00 null false",
		"kernel cpu_busy":        "0.75",
		"kernel line_rate":       "14880952.00",
		"xdp-fib pdr":            "ok 14880952.00 12880952.00 false",
		"xdp-fib pdr_line_share": "ok 100.00 86.56 false",
		"xdp-fib pdr_upper":      "ok null null false",
		"xdp-fib cpu_per_packet": "ok null null false",
	})
}

func TestGeneratorsLimitIsABoundAndNeverCompared(t *testing.T) {
	wantRates(t, searchedRun(true, result.Trial{Status: result.GeneratorLimited, Search: &result.SearchTrial{
		NDR: result.Bounds{Lower: 2.5e6, Upper: 2.51e6}, PDR: result.Bounds{Lower: 3e6, AtLeast: true},
		CPU: &result.CPUTime{Busy: 600 * time.Millisecond, Cores: 1, Duration: time.Second, Frames: 3e6},
	}}), map[string]string{
		"kernel pdr_line_share":  "ok null null false",
		"kernel line_rate":       "null",
		"xdp-fib pdr":            "generator-limited 3000000.00 null true",
		"xdp-fib pdr_upper":      "generator-limited null null false",
		"xdp-fib ndr":            "generator-limited 2500000.00 null false",
		"xdp-fib cpu_per_packet": "generator-limited 200.00 null false",
	})
}

func TestInvalidSearchHasNoFigure(t *testing.T) {
	wantRates(t, searchedRun(false, result.Trial{Status: result.Invalid, Search: &result.SearchTrial{PDR: result.Bounds{Lower: 3e6}}}),
		map[string]string{"xdp-fib pdr": "invalid null null false"})
}
