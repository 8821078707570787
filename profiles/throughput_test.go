package profiles

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestThroughputBringsItsMeasures(t *testing.T) {
	for text, want := range map[string][]string{
		"measure: latency":                                               {"latency"},
		"measure: throughput":                                            {"throughput", "loaded-latency"},
		"measure: loaded-latency":                                        {"loaded-latency", "throughput"},
		"measure: loss-curve\nthroughput: {loads: []}":                   {"loss-curve", "throughput"},
		"measure: [throughput, loaded-latency]\nthroughput: {loads: []}": {"throughput"},
	} {
		p, err := load(t, text)
		if err != nil || !slices.Equal(p.Measure, want) {
			t.Fatalf("%q: %+v, %v; want %v", text, p, err, want)
		}
		printed, err := json.Marshal(p)
		if err != nil {
			t.Fatal(err)
		}
		again, err := load(t, string(printed))
		if diff := cmp.Diff(p, again); err != nil || diff != "" {
			t.Errorf("%q, printed and loaded again: %v\n%s", text, err, diff)
		}
	}
}

func TestThroughputValuesAsPeopleWriteThem(t *testing.T) {
	p, err := load(t, "throughput: {duration: 60, drain: 500 ms, partial_loss: 0.1 %, width: 2, loads: [25%, 100], cores: 4}")
	if err != nil {
		t.Fatal(err)
	}
	want := defaults().Throughput
	want.Duration, want.Drain = Duration(time.Minute), Duration(time.Second/2)
	want.DurationSum = Duration(3 * time.Minute)
	want.PartialLoss, want.Width, want.Loads, want.Cores = 0.1, 2, []int{25, 100}, []int{4}
	if diff := cmp.Diff(want, p.Throughput); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestThroughputRefusesNonsense(t *testing.T) {
	for text, want := range map[string]string{
		"throughput: {duration: soon}":                     "as in 2s",
		"throughput: {duration: 1ms}":                      "from 50ms",
		"throughput: {exceed_ratio: 100%}":                 "from 0 to 90",
		"throughput: {rest: -1s}":                          "from 0s",
		"throughput: {width: NaN}":                         "give a percentage",
		"throughput: {loads: [110]}":                       "from 0 to 100",
		"throughput: {cores: [0]}":                         "from 1 to",
		"throughput: {engine: dpdk}":                       "packet, xdp",
		"measure: loaded-latency\nthroughput: {loads: []}": "the list is empty",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

// RFC 9971 gives this goal as the one that complies with RFC 2544.
func TestRFCProfilesLetOneTrialDecide(t *testing.T) {
	for _, name := range []string{"rfc2544", "rfc8219"} {
		p, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		if g, minute := p.Throughput, Duration(time.Minute); g.Duration != minute || g.DurationSum != minute || g.PartialLoss != 0 || g.ExceedRatio != 0 {
			t.Errorf("%s: %+v", name, g)
		}
	}
}
