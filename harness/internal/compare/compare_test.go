package compare_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	"github.com/fwdbench/fwdbench/harness/internal/compare"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/runtest"
	"github.com/fwdbench/fwdbench/kmod"
	"github.com/fwdbench/fwdbench/profiles"
)

// The machine drifts by 500 ns, and slower is 5% slower in every round.
var (
	drifting = []int64{1000, 1500, 1100, 1400, 1200, 1300}
	slower   = []int64{1050, 1575, 1155, 1470, 1260, 1365}
	doubled  = []int64{2000, 2040, 2010, 2030, 2020, 2020}
)

var tenGigabits = result.Port{Driver: "ixgbe", SpeedMbps: 10_000}

func timed(nanos ...int64) *runtest.Run { return runtest.New("a").Latency("kernel", nanos...) }

func rate(limited bool, pps float64) *runtest.Run {
	return runtest.New("a").Throughput("kernel", limited, pps-3, pps-2, pps-1, pps+1, pps+2, pps+3)
}

func counting() *runtest.Run {
	return runtest.New("").Boot(result.Boot{Emulated: true, Counted: true})
}

// gate returns what a comparison with a limit of 3% prints, and then its outcome.
func gate(t *testing.T, before, after compare.Side) string {
	t.Helper()
	c, err := compare.Sides(before, after, compare.Options{FailAbove: new(3.0)})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := c.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%s regressions=%d trouble=%q", strings.Join(strings.Fields(text.String()), " "), c.Regressions, c.Trouble)
}

func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from: %s", want, got)
		}
	}
}

func TestTwoRuns(t *testing.T) {
	const passes, fails = `regressions=0 trouble=""`, `regressions=1 trouble=""`
	otherRoutes := timed(drifting...)
	otherRoutes.Tables[0].Checksum = "sha256:ffff"
	otherSize := runtest.New("a")
	otherSize.Next.FrameSize = 128
	otherSet := runtest.New("a")
	otherSet.Next.WorkingSetLimit = 200
	const unjudged = `regressions=0 trouble="--fail-above cannot judge`
	// A second cell keeps the first from being the only one.
	beside := func(r *runtest.Run) *runtest.Run { return r.Latency("kernel", drifting...) }
	atLineRate := func() *runtest.Run {
		r := runtest.New("").Boot(result.Boot{Device: "a", Ports: []result.Port{tenGigabits}, TesterPorts: []result.Port{tenGigabits}})
		return beside(r.Throughput("kernel", true, 14.88e6))
	}

	for name, tt := range map[string]struct {
		before, after *runtest.Run
		want          []string
	}{
		"drift hides 5%": {timed(drifting...), timed(slower...), []string{"no difference shown", "machines drift", passes}},
		"worse":          {timed(drifting...), timed(doubled...), []string{"+61.60% (p=0.002 n=6+6) REGRESSION", fails}},
		"better":         {timed(doubled...), timed(drifting...), []string{"-38.12% (p=0.002 n=6+6) better", passes}},
		"other device":   {timed(drifting...), runtest.New("b").Latency("kernel", doubled...), []string{"device: a -> b", fails}},
		"other routes":   {timed(drifting...), otherRoutes, []string{"also differ in table contents", passes}},
		"three rounds":   {timed(1, 2, 3), timed(7, 8, 9), []string{`regressions=0 trouble="--fail-above cannot judge`}},
		"nothing alike":  {timed(drifting...), otherSize.Latency("kernel", slower...), []string{"Only on the new side", `trouble="no cell`}},
		"counts":         {counting().Latency("kernel", 1000), counting().Latency("kernel", 1031), []string{"+3.10% (+31) REGRESSION", "EMULATED", fails}},
		"counts at 3%":   {counting().Latency("kernel", 1000), counting().Latency("kernel", 1030), []string{"(+30) worse", passes}},
		"equal counts":   {counting().Latency("kernel", 1000), counting().Latency("kernel", 1000), []string{"no difference shown", passes}},
		"count and time": {counting().Latency("kernel", drifting...), timed(doubled...), []string{`regressions=0 trouble="no pair could be compared`}},
		"emulated and measured": {
			timed(drifting...), runtest.New("").Boot(result.Boot{Emulated: true}).Latency("kernel", doubled...),
			[]string{`regressions=0 trouble="no pair could be compared: the old side is measured and the new one emulated"`},
		},
		"module and BPF": {
			runtest.New("a").Lookup(kmod.Module, drifting...), runtest.New("a").Lookup(kmod.BPF, doubled...),
			[]string{"regressions=0", "lookups by module and by bpf time different things"},
		},
		"below the old bound": {
			rate(true, 2e6), rate(false, 1e6), []string{"at least 2.00 Mpps 1.00 Mpps -50.00% or more", fails},
		},
		"above the old bound":            {rate(true, 1e6), rate(false, 2e6), []string{"regressions=0", "a lower bound cannot be ranked"}},
		"a lower new bound":              {rate(false, 2e6), rate(true, 1e6), []string{"regressions=0", "a lower bound cannot be ranked"}},
		"a lower new bound among others": {beside(rate(false, 2e6)), beside(rate(true, 1e6)), []string{unjudged}},
		"two bounds among others":        {beside(rate(true, 2e6)), beside(rate(true, 2e6)), []string{unjudged}},
		"both at the line rate":          {atLineRate(), atLineRate(), []string{"not compared: 1", passes}},
		"a cell is missing":              {beside(rate(false, 2e6)), timed(drifting...), []string{unjudged + " 1 cell that the new side lacks"}},
		"a cell is new":                  {timed(drifting...), beside(rate(false, 2e6)), []string{passes}},
		"namesakes":                      {timed(drifting...), otherSet.Latency("kernel", drifting...), []string{"differ in working_set: 100 against 200"}},
		"more throughput":                {rate(false, 1e6), rate(false, 2e6), []string{"+100.00% (p=0.002 n=6+6) better", passes}},
		"one cell invalid": {
			timed(drifting...).Latency("switchdev", drifting...), timed(drifting...).Latency("switchdev", 1).Spoil(result.Invalid, "trapped"),
			[]string{"new: invalid: trapped", `is marked invalid: trapped"`},
		},
		"a path was lost": {
			timed(drifting...).Latency("switchdev", drifting...), timed(drifting...).Latency("switchdev", 1).Spoil(result.Unsupported, "no switch"),
			[]string{`trouble="--fail-above cannot judge`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantText(t, gate(t, compare.Side{Run: tt.before.Run}, compare.Side{Run: tt.after.Run}), tt.want...)
		})
	}
}

func TestBootsOfOneRunArePairedButDevicesAreNot(t *testing.T) {
	run := runtest.New("").
		Boot(result.Boot{Device: "a", Asked: profiles.Boot{Kernel: "6.12"}}).Latency("kernel", drifting...).
		Boot(result.Boot{Device: "a", Asked: profiles.Boot{Kernel: "./new/bzImage"}}).Latency("kernel", slower...).
		Boot(result.Boot{Device: "b", Asked: profiles.Boot{Kernel: "6.12"}}).Latency("kernel", slower...)
	side := func(pick ...string) compare.Side { return compare.Side{Run: run.Run, Pick: pick} }

	boots := gate(t, side("kernel=6.12"), side("kernel=new/bzImage"))
	wantText(t, boots, "kernel: 6.12 -> ./new/bzImage", "paired by device, measure, path", "+5.00% (+4.00% to +6.00%) REGRESSION", "Only on the old side: b6.12")
	if strings.Contains(boots, "drift") {
		t.Errorf("interleaved boots do not drift: %s", boots)
	}
	wantText(t, gate(t, side("device=a"), side("device=b")), "machines drift", "no difference shown")
}

func TestBenchstatsReaderGetsEveryRound(t *testing.T) {
	run := timed(1000, 1500).Latency("two words\n", 7).Latency("flower", 9).Spoil(result.Invalid, "trapped").
		Throughput("kernel", true, 1e6)
	var text strings.Builder
	if err := compare.Benchstat(&text, run.Run, counting().Lookup(kmod.Module, 300).Run); err != nil {
		t.Fatal(err)
	}
	var got []string
	reader := benchfmt.NewReader(strings.NewReader(text.String()), "export")
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			t.Error(record)
		case *benchfmt.Result:
			if v := record.Values[0]; strings.Contains(v.Unit, "p50") || strings.Contains(v.Unit, "pdr") {
				_, parts := record.Name.Parts()
				got = append(got, fmt.Sprintf("%s %.3g %s", parts[0], v.Value, v.Unit))
			}
		}
	}
	want := "/path=kernel 1e-06 latency_p50-sec; /path=kernel 1.5e-06 latency_p50-sec; /path=two_words 7e-09 latency_p50-sec; " +
		"/algorithm=fib 300 lookup_p50-instructions"
	if got := strings.Join(got, "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if reader.Units().Get("lookup_p50-instructions", "assume") == nil {
		t.Errorf("counts are not marked exact:\n%s", &text)
	}
}

// losing adds a cell of a loss curve at that rate, with those percentages in its rounds.
func losing(r *runtest.Run, path string, pps float64, percent ...uint64) *runtest.Run {
	r.Latency(path, drifting...)
	r.Cells[len(r.Cells)-1].Measure = result.LossCurve
	for i, lost := range percent {
		trial := &r.Trials[len(r.Trials)-len(percent)+i]
		trial.Frames.Sent, trial.Frames.Lost, trial.Load = 100, lost, &result.LoadTrial{Rate: pps}
	}
	return r
}

func TestLossIsJudgedAsAMean(t *testing.T) {
	none, some := []uint64{0, 0, 0, 0, 0, 0}, []uint64{1, 1, 1, 1, 1, 1}
	for name, tt := range map[string]struct {
		was, is []uint64
		want    string
	}{
		"none on either side": {none, none, `regressions=0 trouble=""`},
		"four bad rounds":     {none, []uint64{50, 50, 50, 50, 0, 0}, `regressions=1 trouble=""`},
		"one bad round":       {none, []uint64{0, 0, 1, 0, 0, 0}, `regressions=1 trouble=""`},
		"steadily more":       {some, []uint64{5, 6, 5, 6, 5, 6}, `regressions=1 trouble=""`},
		"more in one round":   {some, []uint64{1, 1, 90, 1, 1, 1}, `regressions=0 trouble="--fail-above cannot judge loss`},
		"less in one round":   {[]uint64{1, 1, 90, 1, 1, 1}, some, `run more rounds 1 pair, no difference shown: 1. regressions=0 trouble=""`},
	} {
		t.Run(name, func(t *testing.T) {
			run := losing(losing(runtest.New("a"), "kernel", 1e6, tt.was...), "flower", 1e6, tt.is...).Run
			wantText(t, gate(t, compare.Side{Run: run, Pick: []string{"path=kernel"}}, compare.Side{Run: run, Pick: []string{"path=flower"}}), tt.want)
			before, after := losing(runtest.New("a"), "kernel", 1e6, tt.was...), losing(runtest.New("a"), "kernel", 1e6, tt.is...)
			wantText(t, gate(t, compare.Side{Run: before.Run}, compare.Side{Run: after.Run}), tt.want)
		})
	}
}

func TestDifferentLoadsAreWarnedOf(t *testing.T) {
	at := func(pps float64) compare.Side {
		return compare.Side{Run: losing(runtest.New("a"), "kernel", pps, 0, 0, 0, 0, 0, 0).Run}
	}
	wantText(t, gate(t, at(1e6), at(3e6)), "different loads", "1.00 Mpps against 3.00 Mpps")
	if text := gate(t, at(1e6), at(1.001e6)); strings.Contains(text, "different loads") {
		t.Errorf("a thousandth is no other load: %s", text)
	}
}

func TestCountedFramesDifferOnlyBeyondTheirWobble(t *testing.T) {
	frame := func(instructions int64) compare.Side {
		return compare.Side{Name: "run", Run: counting().Latency("kernel", instructions).Run}
	}
	wantText(t, gate(t, frame(4479), frame(4499)), "no difference shown")
	wantText(t, gate(t, frame(4195), frame(4479)), "REGRESSION")
}
