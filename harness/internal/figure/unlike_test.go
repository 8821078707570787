package figure_test

import (
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/internal/runtest"
	"github.com/fwdbench/fwdbench/harness/result"
)

func TestTablesLaidOutDifferentlyAreNotCompared(t *testing.T) {
	// Each run has the large table alike, and the default route in so many bytes.
	figures := func(small int64) []*figure.Figure {
		r := runtest.New("box")
		r.Tables = append(r.Tables, result.Table{Name: "default", IPv4: 1})
		for _, table := range []string{"edge", "default"} {
			r.Next.Table = table
			r.Latency("xdp-table", 1000)
			r.Trials[len(r.Trials)-1].Installed.Bytes = map[string]int64{"edge": 32 << 20, "default": small}[table]
		}
		return figure.Of(r.Run)
	}
	wide, narrow, again := figures(32<<20), figures(16), figures(16)
	for i, f := range narrow {
		want := f.Table == "default" || f.Metric == "table_cost"
		if why := figure.Unlike(wide[i], f); strings.Contains(why, "laid out") != want {
			t.Errorf("%s of %s: got %q", f.Metric, f.Cell, why)
		}
		if why := figure.Unlike(again[i], f); why != "" {
			t.Errorf("%s of %s, laid out alike: got %q", f.Metric, f.Cell, why)
		}
	}
}
