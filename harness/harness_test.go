package harness

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/profiles"
)

func TestMain(m *testing.M) {
	ServeAgent()
	m.Run()
}

// nested has routes within routes, where a wrong match is easy.
const nested = `0.0.0.0/0
10.0.0.0/8
10.1.0.0/16
10.1.2.0/24
10.1.2.128/25
10.1.2.129/32
2001:db8::/32
2001:db8:1::/48
2001:db8:1::1/128
`

func tableFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// openRunner takes a run as far as its first trial, so that a test can meddle.
func openRunner(t *testing.T, profile string, overrides ...string) *runner {
	t.Helper()
	testenv.NeedRoot(t)
	p, err := profiles.Load(profile, overrides...)
	if err != nil {
		t.Fatal(err)
	}
	r, err := newRunner(t.Context(), p, Options{Dir: t.TempDir()})
	if err != nil {
		if p.Bed.Kind == "vm" {
			testenv.Lacking(t, "a guest: "+err.Error())
		}
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.close(); err != nil {
			t.Error(err)
		}
	})
	if err := r.open(t.Context()); err != nil {
		t.Fatal(err)
	}
	return r
}

// openSmall opens a quick run that takes a fraction of a second.
func openSmall(t *testing.T, overrides ...string) *runner {
	t.Helper()
	return openRunner(t, "quick", append([]string{
		"tables=" + tableFile(t, "nested.txt", nested), "working_set=200", "probes=200", "rounds=2", "lookups=1000",
	}, overrides...)...)
}

// finish measures, and returns the rows of one metric by cell.
func finish(t *testing.T, r *runner, metric string) map[string]result.Row {
	t.Helper()
	if err := r.measure(t.Context()); err != nil {
		t.Fatal(err)
	}
	return rowsOf(t, r, metric)
}

func stored(t *testing.T, r *runner) *result.Run {
	t.Helper()
	run, err := result.Read(r.opts.Dir)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func rowsOf(t *testing.T, r *runner, metric string) map[string]result.Row {
	t.Helper()
	rows := map[string]result.Row{}
	for _, row := range stored(t, r).Rows() {
		if row.Metric == metric {
			rows[row.Cell] = row
		}
	}
	return rows
}
