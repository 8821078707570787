package rows_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

func init() {
	rows.Register(rows.Definition{
		Name:    "power",
		Metrics: []rows.Metric{{Metric: analysis.Metric{Name: "watts", Unit: "W", Better: analysis.Lower}}},
	})
}

// powerRun has a round of each path, which drew 10 W more than the path before.
func powerRun(paths ...result.Path) *result.Run {
	run := &result.Run{Paths: paths, Boots: []result.Boot{{}}}
	for i, path := range paths {
		run.Cells = append(run.Cells, result.Cell{Name: path.Name, Measure: "power", Path: path.Name})
		run.Trials = append(run.Trials, result.Trial{Cell: path.Name, Round: 1, Status: result.OK, Values: map[string]float64{"watts": float64(10 + 10*i)}})
	}
	return run
}

func TestMetricReadsItsValueAndPathsAreComparedByTheirFacts(t *testing.T) {
	var got []string
	for _, row := range rows.Of(powerRun(
		result.Path{Name: "kernel", Kind: "other"},
		result.Path{Name: "plain", Kind: "stack", Baseline: true},
		result.Path{Name: "tuned", Kind: "stack", Baseline: true},
	)) {
		line := fmt.Sprint(row.Path, " ", row.PathKind, " ", row.PathFacts().Baseline, " ", *row.Value, row.Unit)
		if row.Delta != nil {
			line += fmt.Sprintf(" %+g against %s", *row.Delta, row.Baseline)
		}
		got = append(got, line)
	}
	want := []string{"kernel other false 10W -10 against plain", "plain stack true 20W", "tuned stack true 30W +10 against plain"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestGoodTrialWithoutValuesIsLeftOut(t *testing.T) {
	dir, run := t.TempDir(), powerRun(result.Path{Name: "a"}, result.Path{Name: "b"})
	w, err := result.Create(dir, run)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	run.Trials[1].Values = nil
	if err := w.Append(run.Trials...); err != nil {
		t.Fatal(err)
	}
	read, err := rows.Read(dir)
	if err != nil {
		t.Fatal(err)
	}
	if d := read.Damaged; len(read.Trials) != len(run.Trials)-1 || len(d) != 1 || d[0].Line != 2 || !strings.Contains(d[0].Reason, "holds no measurement") {
		t.Errorf("%d trials, and the damaged lines %+v", len(read.Trials), d)
	}
}
