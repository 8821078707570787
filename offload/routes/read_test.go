package routes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

func TestReadCountsWhatItTidies(t *testing.T) {
	table, stats, err := Read(strings.NewReader("10.0.0.1/8\n2001:db8::/32\n10.0.0.0/8\n"))
	if err != nil {
		t.Fatal(err)
	}
	if table.Checksum() != tableOf("10.0.0.0/8", "2001:db8::/32").Checksum() {
		t.Errorf("got %v", everyRoute(table))
	}
	if diff := cmp.Diff(Stats{Format: "prefix list", Entries: 3, Duplicates: 1, HostBits: 1}, stats); diff != "" {
		t.Error(diff)
	}
}

func TestReadStopsAtTheLimit(t *testing.T) {
	const list = "10.0.0.0/8\n11.0.0.0/8\n10.0.0.0/8\n"
	if _, _, err := read(strings.NewReader(list), "", 2); err != nil {
		t.Errorf("duplicates count towards the limit: %v", err)
	}
	if _, _, err := read(strings.NewReader(list), "", 1); err == nil {
		t.Error("two routes passed a limit of one")
	}
}

func TestMemoryFollowsDistinctPrefixes(t *testing.T) {
	prefixes, b := everyRoute(mustOpen(t, "synthetic:contiguous-32:1000")), newBuilder()
	for range 1000 {
		for _, p := range prefixes {
			b.add(p)
		}
	}
	if held := cap(b.v4.distinct.data) + cap(b.v4.pending.data); held > 3<<20 {
		t.Errorf("1,000 prefixes, repeated 1,000 times, hold %d bytes", held)
	}
}

func TestOpenNamesTheTableAndTheFix(t *testing.T) {
	dir := t.TempDir()
	broken := filepath.Join(dir, "broken")
	if err := os.WriteFile(broken, []byte("10.0.0.0/8\n10.0.0.0/33\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for spec, want := range map[string]string{
		broken:                       `line 2: "10.0.0.0/33" has a bad length: use 0 to 32`,
		dir:                          "is a directory: name a readable file",
		filepath.Join(dir, "absent"): "no such file or directory: name a readable file",
		"synthetic:huge":             "no such synthetic table: use one of default-route, full-view",
		"synthetic:full-view:21M":    `"21M" is not a size`,
		"synthetic:full-view:0":      `"0" is not a size`,
		"synthetic:default-route:2":  "default-route takes no size",
	} {
		if _, _, err := Open(spec, 1); err == nil || !strings.HasPrefix(err.Error(), spec+": "+want) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
}

func TestOpenTakesAVRFInTheName(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"routes":         "10.1.0.0/16 dev e0\n10.2.0.0/16 dev e1 table red\n",
		"routes#vrf=old": "10.3.0.0/16\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{
		"routes":             "[10.1.0.0/16]",
		"routes#vrf=default": "[10.1.0.0/16]",
		"routes#vrf=main":    "[10.1.0.0/16]",
		"routes#vrf=red":     "[10.2.0.0/16]",
		"routes#vrf=old":     "[10.3.0.0/16]",
		"routes#vrf=blue":    `no routes in VRF "blue": name one that has some ("default", "red")`,
		"routes#vrf=":        "no name follows #vrf=",
	} {
		table, _, err := Open(filepath.Join(dir, name), 0)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(everyRoute(table))
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestStatsLeaveOutAVRFThatCameFirst(t *testing.T) {
	table, stats, err := Read(strings.NewReader("10.2.0.1/16 dev e1 table red\n10.1.0.0/16 dev e0\n"))
	if err != nil {
		t.Fatal(err)
	}
	if table.Checksum() != tableOf("10.1.0.0/16").Checksum() || stats.Entries != 1 || stats.HostBits != 0 {
		t.Errorf("got %v and %+v", everyRoute(table), stats)
	}
}

func TestRouterListings(t *testing.T) {
	expected, err := os.ReadFile(testenv.Data(t, "cases/expected.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	_, rows, _ := strings.Cut(string(expected), "\n")
	for line := range strings.Lines(rows) {
		row := strings.Fields(line) // file, IPv4 routes, IPv6 routes
		t.Run(row[0], func(t *testing.T) {
			table := mustOpen(t, testenv.Data(t, "cases/"+row[0]))
			if got, want := fmt.Sprint(table.Len(IPv4), table.Len(IPv6)), row[1]+" "+row[2]; got != want {
				t.Errorf("got %s routes, want %s: %v", got, want, everyRoute(table))
			}
		})
	}
}

// The manifest counts inactive routes and every VRF too. Its listings have only
// active routes of one VRF, so none may give fewer.
func TestRealFiles(t *testing.T) {
	testenv.Slow(t, "reads two full views")
	manifest, err := os.ReadFile(testenv.Data(t, "MANIFEST.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(manifest)) {
		row := strings.Split(line, "\t") // file, expectation, IPv4 routes, IPv6 routes
		if !strings.HasPrefix(row[0], "formats/") && !strings.HasPrefix(row[0], "tables/") {
			continue
		}
		t.Run(row[0], func(t *testing.T) {
			table, _, err := Open(testenv.Data(t, row[0]), 0)
			if cause, refuse := strings.CutPrefix(row[1], "refuse: "); refuse {
				if err == nil || !strings.Contains(err.Error(), cause) {
					t.Errorf("got the error %v, want %q", err, cause)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if got, want := fmt.Sprint(table.Len(IPv4), table.Len(IPv6)), row[2]+" "+row[3]; got != want {
				t.Errorf("got %s routes, want %s", got, want)
			}
			if _, leftOut := table.Routable(); strings.HasPrefix(row[0], "tables/ris-") && len(leftOut) > 0 {
				t.Errorf("a real full view loses %v", leftOut)
			}
		})
	}
}
