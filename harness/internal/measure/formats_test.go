package measure_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

// Each fixture is a real run as a release stored it, with every kind of measurement,
// beside the rows that it gave. Neither is ever changed.
func TestEveryFormatOpensWhole(t *testing.T) {
	for n := 1; n <= 2; n++ {
		dir := filepath.Join("../../result/testdata", fmt.Sprint("format-", n))
		run, err := rows.Read(dir)
		if err != nil {
			t.Fatal(err)
		}
		text := func(path string) string {
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			return string(content)
		}
		wantKept(t, result.RunFile, text(filepath.Join(dir, result.RunFile)), run)
		lines := strings.Split(strings.TrimSpace(text(filepath.Join(dir, result.TrialsFile))), "\n")
		wantKept(t, result.TrialsFile, "["+strings.Join(lines, ",")+"]", run.Trials)

		derived := map[[2]string]rows.Row{}
		for _, row := range rows.Of(run) {
			derived[[2]string{row.Cell, row.Metric}] = row
		}
		var stored []map[string]any
		if err := json.Unmarshal([]byte(text(dir+".rows.json")), &stored); err != nil || len(stored) == 0 {
			t.Fatalf("%d rows: %v", len(stored), err)
		}
		for _, row := range stored {
			key := [2]string{row["cell"].(string), row["metric"].(string)}
			// These runs handed XDP socket buffers. It keeps its figures, and is no longer ranked.
			if now := derived[key]; now.PathFacts().Forwarder == result.ByXDP && now.FrameSize != nil {
				if delete(row, "caveat"); strings.Contains(fmt.Sprint(row["baseline"]), "/kernel/") {
					maps.Copy(row, map[string]any{"baseline": "", "verdict": "", "delta": nil, "delta_low": nil, "delta_high": nil})
				}
			}
			was, _ := json.Marshal(row)
			wantKept(t, key[0]+" "+key[1], string(was), derived[key])
		}
	}
}

func TestRealRunsOfFormat1GiveTheirFigures(t *testing.T) {
	for _, name := range []string{"latency", "throughput"} {
		dir := testenv.Data(t, "runs/"+name)
		run, err := rows.Read(dir)
		want, readErr := os.ReadFile(dir + ".tsv")
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		got := map[string]string{}
		for _, row := range rows.Of(run) {
			if got[row.Cell+"\t"+row.Metric] = "null"; row.Value != nil {
				got[row.Cell+"\t"+row.Metric] = strconv.FormatFloat(*row.Value, 'f', -1, 64)
			}
		}
		for _, line := range strings.Split(strings.TrimSpace(string(want)), "\n")[1:] {
			if key := line[:strings.LastIndexByte(line, '\t')]; key+"\t"+got[key] != line {
				t.Errorf("%s is now %q", line, got[key])
			}
		}
	}
}

// wantKept checks that now, as JSON, has all that was stored. It may have more.
func wantKept(t *testing.T, name, stored string, now any) {
	t.Helper()
	var was, is any
	text, err := json.Marshal(now)
	if err != nil || json.Unmarshal(text, &is) != nil || json.Unmarshal([]byte(stored), &was) != nil {
		t.Fatalf("%s is not JSON: %v", name, err)
	}
	var walk func(path string, was, is any)
	walk = func(path string, was, is any) {
		object, isObject := is.(map[string]any)
		list, isList := is.([]any)
		if was, ok := was.(map[string]any); ok && isObject {
			for key := range was {
				if _, kept := object[key]; !kept {
					t.Errorf("%s.%s is gone", path, key)
				}
				walk(path+"."+key, was[key], object[key])
			}
			return
		}
		if was, ok := was.([]any); ok && isList && len(was) == len(list) {
			for i := range was {
				walk(fmt.Sprintf("%s[%d]", path, i), was[i], list[i])
			}
			return
		}
		if !reflect.DeepEqual(was, is) {
			t.Errorf("%s was %v, and is now %v", path, was, is)
		}
	}
	walk(name, was, is)
}
