package compare_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/compare"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/internal/runtest"
	"github.com/fwdbench/fwdbench/harness/result"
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

func side(run *result.Run, pick ...string) compare.Side {
	return compare.Side{Runs: []*result.Run{run}, Pick: pick}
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

const (
	passes   = `regressions=0 trouble=""`
	fails    = `regressions=1 trouble=""`
	unjudged = `regressions=0 trouble="--fail-above cannot judge`
	refused  = `regressions=0 trouble="no pair could be compared: `
)

type twoRuns map[string]struct {
	before, after *runtest.Run
	want          []string
}

func (cases twoRuns) check(t *testing.T) {
	for name, tt := range cases {
		t.Run(name, func(t *testing.T) { wantText(t, gate(t, side(tt.before.Run), side(tt.after.Run)), tt.want...) })
	}
}

func TestTwoRuns(t *testing.T) {
	twoRuns{
		"drift hides 5%":                        {timed(drifting...), timed(slower...), []string{"no difference shown, undecided", "include drift", unjudged, "runs on each side"}},
		"steady rounds do not show steady runs": {timed(doubled...), timed(2400, 2440, 2410, 2430, 2420, 2420), []string{"no difference shown", unjudged}},
		"worse":                                 {timed(drifting...), timed(doubled...), []string{"+61.60% (+", "REGRESSION", fails}},
		"better":                                {timed(doubled...), timed(drifting...), []string{"-38.12% (-", "better: 1", passes}},
		"other device":                          {timed(drifting...), runtest.New("b").Latency("kernel", doubled...), []string{"device: a -> b", fails}},
		"three rounds":                          {timed(1, 2, 3), timed(7, 8, 9), []string{unjudged, "About 6 rounds would decide it"}},
		"counts":                                {counting().Latency("kernel", 1000), counting().Latency("kernel", 1031), []string{"+3.10% (+31) REGRESSION", "EMULATED", fails}},
		"counts at 3%":                          {counting().Latency("kernel", 1000), counting().Latency("kernel", 1030), []string{"(+30) worse", passes}},
		"equal counts":                          {counting().Latency("kernel", 1000), counting().Latency("kernel", 1000), []string{"no difference shown", passes}},
		"half the throughput":                   {rate(false, 2e6), rate(false, 1e6), []string{"1.00 Mpps -50.00% (-", "regressions=1"}},
		"more throughput":                       {rate(false, 1e6), rate(false, 2e6), []string{"+100.00% (+", passes}},
	}.check(t)
}

// withCount adds a pair that passes, so that another is not the only one.
func withCount(r *runtest.Run) *runtest.Run {
	return r.Boot(result.Boot{Device: "a", Bed: "vm", Machine: result.Machine{CPU: "EPYC", Kernel: "6.12.0"}, Asked: result.BootSpec{CPU: "EPYC"}, Emulated: true, Counted: true}).Latency("kernel", 1000)
}

func TestWhatIsMissingOrOnlyABoundDoesNotPass(t *testing.T) {
	atLineRate := func() *runtest.Run {
		r := runtest.New("").Boot(result.Boot{Device: "a", Ports: []result.Port{tenGigabits}, TesterPorts: []result.Port{tenGigabits}})
		return withCount(r.Throughput("kernel", true, 14.88e6))
	}
	skipped := func() *runtest.Run { return withCount(runtest.New("a").Latency("switchdev")) }
	measured := func() *runtest.Run { return withCount(runtest.New("a").Latency("switchdev", drifting...)) }
	twoRuns{
		"below the old bound":            {rate(true, 2e6), rate(false, 1e6), []string{"at least 2.00 Mpps 1.00 Mpps -50.00% or more", "regressions=1"}},
		"above the old bound":            {rate(true, 1e6), rate(false, 2e6), []string{refused + "a lower bound cannot be ranked"}},
		"a lower new bound among others": {withCount(rate(false, 2e6)), withCount(rate(true, 1e6)), []string{unjudged}},
		"a far higher new bound":         {withCount(rate(false, 1e6)), withCount(rate(true, 9e6)), []string{passes}},
		"two bounds among others":        {withCount(rate(true, 2e6)), withCount(rate(true, 2e6)), []string{unjudged}},
		"both at the line rate":          {atLineRate(), atLineRate(), []string{"not compared: 2", passes}},
		"a cell is missing":              {withCount(rate(false, 2e6).Latency("kernel", 1)), withCount(runtest.New("a").Lookup(result.BPFMethod, 1)), []string{unjudged + " 2 cells that the new side lacks"}},
		"a cell is new":                  {withCount(runtest.New("a")), withCount(counting().Lookup(result.BPFMethod, 1)), []string{"Only on the new side"}},
		"the new side skipped a cell":    {measured(), skipped(), []string{"new: not measured", unjudged}},
		"the old side skipped a cell":    {skipped(), measured(), []string{"old: not measured", unjudged}},
		"one cell invalid": {
			measured(), withCount(runtest.New("a").Latency("switchdev", 1).Spoil(result.Invalid, "trapped")),
			[]string{"new: invalid: trapped", `is marked invalid: trapped"`},
		},
		"a path was lost": {measured(), withCount(runtest.New("a").Latency("switchdev", 1).Spoil(result.Unsupported, "no switch")), []string{unjudged}},
	}.check(t)
}

func TestUnlikeThingsAreNotRanked(t *testing.T) {
	with := func(r *runtest.Run, change func(*runtest.Run)) *runtest.Run {
		change(r)
		return r
	}
	search := func(pps float64, duration time.Duration, width float64) *runtest.Run {
		return with(rate(false, pps), func(r *runtest.Run) {
			r.Profile.Throughput.Duration, r.Profile.Throughput.Width = result.Duration(duration), width
		})
	}
	next := func(change func(*result.Cell)) *runtest.Run {
		return with(runtest.New("a"), func(r *runtest.Run) { change(&r.Next) }).Latency("kernel", drifting...)
	}
	external := func(checked int, nanos ...int64) *runtest.Run { return runtest.New("a").External(checked, nanos...) }
	twoRuns{
		"searches": {search(1e6, time.Minute, 0.5), search(2e6, time.Second/2, 5), []string{refused + "they differ in settings", "trials of 500ms, width 5%"}},
		"tables of one name": {
			timed(drifting...), with(timed(doubled...), func(r *runtest.Run) { r.Tables[0].Checksum = "sha256:ffff" }),
			[]string{refused + "they differ in table contents"},
		},
		"loads":                 {losing(runtest.New("a"), "kernel", 1e6, 0), losing(runtest.New("a"), "kernel", 3e6, 0), []string{refused + "they were under different loads (1.00 Mpps; 3.00 Mpps)"}},
		"nearly one load":       {losing(runtest.New("a"), "kernel", 1e6, 0), losing(runtest.New("a"), "kernel", 1.001e6, 0), []string{passes}},
		"frame sizes":           {timed(drifting...), next(func(c *result.Cell) { c.FrameSize = 128 }), []string{"Only on the new side", `trouble="no cell`}},
		"namesakes":             {timed(drifting...), next(func(c *result.Cell) { c.WorkingSetLimit = 200 }), []string{"differ in working_set: 100 against 200"}},
		"count and time":        {counting().Latency("kernel", drifting...), timed(doubled...), []string{refused + "one is counted and the other measured"}},
		"emulated and measured": {timed(drifting...), runtest.New("").Boot(result.Boot{Emulated: true}).Latency("kernel", doubled...), []string{refused}},
		"module and BPF": {
			runtest.New("a").Lookup(result.ModuleMethod, drifting...), runtest.New("a").Lookup(result.BPFMethod, doubled...),
			[]string{refused + "lookups by module and by bpf time different things"},
		},
		"an external router that was checked": {external(500, drifting...), external(500, doubled...), []string{fails}},
		"and one that was not":                {external(500, drifting...), external(0, doubled...), []string{refused + "nothing shows"}},
	}.check(t)

	night := func() *result.Run { return timed(doubled...).Latency("xdp-fib", drifting...).Run }
	first, second := night(), night()
	wantText(t, gate(t, side(first, "path=kernel"), side(second, "path=xdp-fib")), refused+"they are two paths of one device from different runs")
	wantText(t, gate(t, side(first, "path=kernel"), side(first, "path=xdp-fib")), "better: 1", passes)
}

func TestTwoFullLinesTie(t *testing.T) {
	full := func(device string, pps float64) *runtest.Run {
		r := runtest.New("").Boot(result.Boot{Device: device, Ports: []result.Port{tenGigabits}, TesterPorts: []result.Port{tenGigabits}})
		r.Profile.Throughput.Width = 0.5
		for _, trial := range r.Throughput("switchdev", false, pps, pps, pps, pps, pps, pps).Trials {
			trial.Search.LineRate = 14_880_952
		}
		return r
	}
	twoRuns{"and pass": {full("a", 14_880_952), full("b", 14_880_900), []string{"no difference shown: 2", passes}}}.check(t)
	for _, pps := range []float64{14_880_952, 14e6} {
		if row := rows.Of(full("a", pps).Run)[0]; *row.High > 14_880_952 || (*row.Low > 0.999*pps) != (pps > 14.8e6) {
			t.Errorf("%v pps lie between %v and %v", pps, *row.Low, *row.High)
		}
	}
}

func TestLossCounts(t *testing.T) {
	ndrDown := rate(false, 1e6)
	for _, trial := range ndrDown.Trials {
		trial.Search.NDR.Lower /= 10
	}
	twoRuns{
		"the survivors are fast": {
			timed(doubled...), timed(100, 100, 100, 100, 100, 100).Lose(90, 90, 90, 90, 90, 90),
			[]string{"2,020 ns lossy - not compared", "0% 90% +90 points", "regressions=1"},
		},
		"a loss is mended": {timed(doubled...).Lose(90, 90, 90, 90, 90, 90), timed(doubled...), []string{"better: 1", passes}},
		"NDR alone falls":  {rate(false, 1e6), ndrDown, []string{"-90.00% (-", "regressions=1"}},
	}.check(t)
}

func TestSeveralRunsTellASmallerChange(t *testing.T) {
	runs := func(levels ...int64) (s compare.Side) {
		for _, ns := range levels {
			s.Runs = append(s.Runs, timed(ns-5, ns+5, ns, ns-2, ns+2, ns).Run)
		}
		return s
	}
	wantText(t, gate(t, runs(2000), runs(2300)), "no difference shown", unjudged)
	wantText(t, gate(t, runs(2000, 2010, 1990, 2005, 1995), runs(2300, 2310, 2290, 2305, 2295)), "+15.05% (+", fails)
	wantText(t, gate(t, runs(2000, 2500, 1700, 2300, 1800), runs(2300, 2310, 2290, 2305, 2295)), "no difference shown", unjudged)

	overlapping := runs(2000, 4000)
	if _, err := compare.Sides(side(overlapping.Runs[0]), overlapping, compare.Options{}); err == nil || !strings.Contains(err.Error(), "both sides") {
		t.Errorf("a run on both sides gave %v", err)
	}
	mixed := runs(2000, 2000)
	mixed.Runs[1].Tables[0].Checksum = "sha256:ffff"
	if _, err := compare.Sides(mixed, runs(2000), compare.Options{}); err == nil || !strings.Contains(err.Error(), "cannot be pooled") {
		t.Errorf("a side of two tables gave %v", err)
	}
}

func TestBootsOfOneRunArePairedButDevicesAreNot(t *testing.T) {
	run := runtest.New("").
		Boot(result.Boot{Device: "a", Asked: result.BootSpec{Kernel: "6.12"}}).Latency("kernel", drifting...).
		Boot(result.Boot{Device: "a", Asked: result.BootSpec{Kernel: "./new/bzImage"}}).Latency("kernel", slower...).
		Boot(result.Boot{Device: "b", Asked: result.BootSpec{Kernel: "6.12"}}).Latency("kernel", slower...)
	part := func(pick ...string) compare.Side { return side(run.Run, pick...) }

	boots := gate(t, part("kernel=6.12"), part("kernel=new/bzImage"))
	wantText(t, boots, "kernel: 6.12 -> ./new/bzImage", "paired by device, measure, path", "+5.00% (+3.", "REGRESSION", "Only on the old side: b6.12")
	if strings.Contains(boots, "drift") {
		t.Errorf("interleaved boots do not drift: %s", boots)
	}
	wantText(t, gate(t, part("device=a"), part("device=b")), "include drift", "no difference shown")
}

// losing adds a cell of a loss curve at that rate, with those percentages in its rounds.
func losing(r *runtest.Run, path string, pps float64, percent ...float64) *runtest.Run {
	r.Latency(path, drifting...)
	r.Cells[len(r.Cells)-1].Measure = result.LossCurve
	for i := range drifting {
		r.Trials[len(r.Trials)-1-i].Load = &result.LoadTrial{Rate: pps}
	}
	return r.Lose(percent...)
}

func TestLossIsJudgedAsAMean(t *testing.T) {
	none, some := []float64{0, 0, 0, 0, 0, 0}, []float64{1, 1, 1, 1, 1, 1}
	for name, tt := range map[string]struct {
		was, is []float64
		want    string
	}{
		"none on either side": {none, none, passes},
		"none any more":       {[]float64{0, 0, 90, 0, 0, 0}, none, passes},
		"steadily more":       {some, []float64{60, 61, 60, 61, 60, 61}, fails},
		"five bad rounds":     {none, []float64{50, 50, 50, 50, 50, 0}, fails},
		"more in one round":   {some, []float64{1, 1, 90, 1, 1, 1}, unjudged},
	} {
		t.Run(name, func(t *testing.T) {
			run := losing(losing(runtest.New("a"), "kernel", 1e6, tt.was...), "flower", 1e6, tt.is...).Run
			wantText(t, gate(t, side(run, "path=kernel"), side(run, "path=flower")), tt.want)
			before, after := losing(runtest.New("a"), "kernel", 1e6, tt.was...), losing(runtest.New("a"), "kernel", 1e6, tt.is...)
			wantText(t, gate(t, side(before.Run), side(after.Run)), tt.want)
		})
	}
}

func TestCountedFramesDifferOnlyBeyondTheirWobble(t *testing.T) {
	frame := func(instructions int64) compare.Side {
		return side(counting().Latency("kernel", instructions).Run)
	}
	wantText(t, gate(t, frame(4479), frame(4499)), "no difference shown")
	wantText(t, gate(t, frame(4195), frame(4479)), "REGRESSION")
}
