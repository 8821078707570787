package harness

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
)

// No guest is needed to say so.
func TestDeviceThatForwardsNothingHasARowForEachCell(t *testing.T) {
	p, err := profiles.Load("emulated-nic", "tables=synthetic:default-route", "families=4", "measure=latency,lookup,capacity")
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "run")
	r, err := newRunner(p, Options{Dir: dir, Only: []string{"netdevsim"}})
	if err != nil {
		t.Fatal(err)
	}
	defer r.record.close()
	if err := r.endUnsupported(t.Context(), r.devices[0]); err != nil {
		t.Fatal(err)
	}
	run, err := result.Read(dir)
	if err != nil {
		t.Fatal(err)
	}
	refused := map[string]bool{}
	for _, row := range rows.Of(run) {
		if row.Device == "netdevsim" && row.Status == result.Unsupported && strings.Contains(row.Reason, "forwards nothing") {
			refused[row.Measure] = true
		}
	}
	if len(refused) != 2 || !refused[result.Latency] || !refused[result.Lookup] {
		t.Errorf("the unsupported measures are %v", refused)
	}
}
