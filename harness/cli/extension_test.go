package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

// buildExtended follows docs/development.md: it builds fwdbench with the page's three
// files and their lines in the lists. An overlay leaves the checkout as it is.
func buildExtended(t *testing.T) string {
	t.Helper()
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(testenv.Root(), name))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	page, files := read("docs/development.md"), map[string]string{}
	for _, block := range regexp.MustCompile("(?s)```go\n// (\\S+)\n(.*?)```").FindAllStringSubmatch(page, -1) {
		files[block[1]] = block[2]
	}
	if len(files) != 3 {
		t.Fatalf("the page has %d files, want 3", len(files))
	}

	const measurements = "harness/internal/measure/measure.go"
	for list, line := range map[string]string{
		"offload/kinds.go":                    "kernelRPFKind,",
		"offload/internal/driver/families.go": "acme,",
		measurements:                          "{Method: spread.Method, Rows: spread.Rows},",
	} {
		if !strings.Contains(page, "`"+list+"`") || !strings.Contains(page, "`"+line+"`") {
			t.Errorf("the page does not say to add %s to %s", line, list)
		}
		files[list] = regexp.MustCompile(`(?m)^var \w+ = \[\]\w+\{$`).ReplaceAllString(read(list), "$0\n"+line)
	}
	files[measurements] = strings.Replace(files[measurements], "import (", `import (
		"github.com/fwdbench/fwdbench/harness/internal/measure/spread"`, 1)

	dir, replace := testenv.Tree(t, files), map[string]string{}
	for name := range files {
		replace[filepath.Join(testenv.Root(), name)] = filepath.Join(dir, name)
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace})
	if err := os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o644); err != nil {
		t.Fatal(err)
	}
	binary := filepath.Join(dir, "fwdbench")
	build := exec.Command("go", "build", "-buildvcs=false", "-overlay", filepath.Join(dir, "overlay.json"), "-o", binary, ".")
	build.Dir, build.Env = testenv.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

func TestAPathAMeasurementAndANICFamilyAreEachOneFileAndOneLine(t *testing.T) {
	testenv.NeedRoot(t)
	binary, dir := buildExtended(t), filepath.Join(t.TempDir(), "run")
	printed := testenv.Shell(t, binary+" run --out "+dir+" --set tables=synthetic:full-view:1k --set families=4 --set working_set=200"+
		" --set rounds=6 --set probes=200 --set paths=kernel,kernel-rpf,switchdev --set measure=latency,spread 2>/dev/null")
	page := testenv.Shell(t, binary+" report "+dir+" --out - 2>/dev/null")

	const note = "cards were measured with their default firmware"
	for where, text := range map[string]string{"run": printed, "report": page} {
		for _, want := range []string{"kernel-rpf", "latency_iqr", note, "cards keep no routes"} {
			if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
				t.Errorf("the %s lacks %q", where, want)
			}
		}
	}

	var exported []rows.Row
	if err := json.Unmarshal([]byte(testenv.Shell(t, binary+" export --format json "+dir)), &exported); err != nil {
		t.Fatal(err)
	}
	found := 0
	for _, row := range exported {
		if row.Path != "kernel-rpf" || row.Metric != "latency_iqr" && row.Metric != "latency_p50" {
			continue
		}
		found++
		if row.Status != result.OK || row.ForwardedBy != result.ByKernel || row.Unit != "ns" || row.Value == nil || *row.Value <= 0 ||
			row.Delta == nil || !strings.Contains(strings.Join(row.Findings, " "), note) {
			t.Errorf("%+v", row)
		}
	}
	if found != 2 {
		t.Errorf("the export has %d figures of the new path, want 2", found)
	}
}
