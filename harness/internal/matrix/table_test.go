package matrix

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/profiles"
)

func TestEachVRFOfAListingIsATableWithItsNotes(t *testing.T) {
	const listing = `inet.0: 9 destinations, 9 routes (9 active, 0 holddown, 0 hidden)
10.1.0.0/16 *[Static/5] 1d
red.inet.0: 2 destinations, 2 routes (2 active, 0 holddown, 0 hidden)
10.2.0.0/16 *[Static/5] 1d
10.3.0.0/16 *[Static/5] 1d
`
	path := filepath.Join(t.TempDir(), "pe1.log")
	if err := os.WriteFile(path, []byte(listing), 0o600); err != nil {
		t.Fatal(err)
	}
	tables, err := OpenTables(&profiles.Profile{Tables: []string{path, path + "#vrf=red"}, Families: []int{4}}, "")
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []struct {
		name   string
		routes int
		note   string
	}{
		{"pe1.log", 1, "a total of 9 routes but holds 1"},
		{"pe1.log#vrf=red", 2, `read VRF "red" and left out "default"`},
	} {
		if got := tables[i]; got.Name != want.name || got.Len() != want.routes || !strings.Contains(strings.Join(got.Notes, "\n"), want.note) {
			t.Errorf("got %+v, want %+v", got.Table, want)
		}
	}
}
