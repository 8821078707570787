package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/quantity"
)

// The lower bound of one steady run on bare metal is its rate divided by 1.05.

const upTo16 = "throughput.cores=1,2,4,8,16"

func plateau() *model { return newModel(map[int]float64{1: 2, 2: 4, 4: 4, 8: 3.9, 16: 3.5, 32: 3}) }

func TestARateAboveThePlateauIsNotReachable(t *testing.T) {
	run := plateau().run(t, upTo16)
	p := planFor(t, mpps(12), run)
	first, _, _ := strings.Cut(text(t, p), "\n")
	want(t, "first line", first, "12.0 Mpps of 64-byte frames over 1,000,000 routes is not reachable on the kernel path of dut: "+
		"12.0 Mpps are needed, and it forwards 4.00 Mpps on 2 cores, and no more on up to 16 cores.")
	a := p.Answers[0]
	want(t, "cores", a.Years[0].Cores, nil)
	want(t, "by CPU time", a.Years[0].BusyCores, nil)
	want(t, "next run", a.NextRun, "")
	want(t, "below it", column(answer(t, mpps(3.5), run), coresAndBasis), "2 sized")

	// Something other than the cores is full.
	for _, trial := range run.Trials {
		trial.Search.CPU.Busy /= 4
	}
	want(t, "with idle cores", column(answer(t, mpps(12), run), coresAndBasis), "not reachable")
}

// An IMIX frame has 4246/12 = 353.83 bytes, and 2990.67 bits on the wire, so 20G is
// 6.687 Mpps. With 30% unused the router must do 9.554, and 1.2 times that each year.
//
// A core does 2 Mpps of IPv4 or 1 of IPv6, so a frame takes 0.7×0.5 + 0.3×1 = 0.65 µs,
// and at the lower bound 0.6825: 6.52, 7.82, 9.39, 11.27, 13.52 and 16.22 cores.
//
// Without mitigations a frame takes 0.52 µs. In year 4 that is 19.81 × 0.13 = 2.58 fewer.
func TestYearsOfGrowth(t *testing.T) {
	d := Demand{Rate: quantity.Rate{Bits: 20e9}, FrameSize: imixMean, IPv6Share: 0.3, Routes: 1.3e6, RouteGrowth: 0.08, TrafficGrowth: 0.2, Headroom: 0.3, Years: 5}
	settings := []string{"throughput.cores=1,2,4,8,12,16", "families=4,6", "frame_sizes=354", "tables=synthetic:full-view:2000000"}
	run := linear(2).run(t, settings...)
	p := planFor(t, d, run)
	a := p.Answers[0]
	want(t, "cores", column(a, coresAndBasis), "7 sized; 8 sized; 10 sized; 12 sized; 14 sized; no answer")
	wantMention(t, "throughput.cores=1,2,4,8,16,32", a.NextRun)
	want(t, "frames", *a.Years[0].Frames, 6_687_472)
	want(t, "routes", *a.Years[5].Routes, 1_910_126)
	want(t, "summary", p.Summary, "20.0 Gbit/s of 354-byte frames over 1,300,000 routes is carried by the kernel path of dut "+
		"on 7 cores with 30% headroom today, and on 14 cores in year 4; these runs give no answer for year 5.")
	wantMention(t, "4 13.9 Mpps 1,768,636 yes 14 sized", text(t, p))
	wantMention(t, "A table of 2,000,000 routes takes at least 244 MiB of the host's memory.", text(t, p))
	wantMention(t, "30% stays unused", text(t, p))

	d.Years = 4
	p = planFor(t, d, run, linear(2.5).with(unmitigated).run(t, settings...))
	want(t, "cost on the default boot", p.Answers[0].MitigationCost, nil)
	wantMention(t, "cost 2.6 cores in year 4", text(t, p))
	wantMention(t, "on 14 cores in year 4", p.Summary)
}

func unmitigated(m *model) { m.boot.Asked.Mitigations = "mitigations=off" }
func onVeth(m *model)      { m.boot.Ports[0].Virtual = true }

func generator(mpps float64) func(*model) { return func(m *model) { m.generator = mpps } }
func room(routes int) func(*model)        { return func(m *model) { m.room = routes } }

func TestCores(t *testing.T) {
	const one, four, inHardware = "throughput.cores=1", "throughput.cores=1,2,4", "paths=switchdev"
	scaling := newModel(map[int]float64{1: 2, 2: 3.6, 4: 6}).run(t, four)
	line := func(share float64) func(*Demand) { return func(d *Demand) { d.Rate = quantity.Rate{LineShare: share} } }
	for _, tt := range []struct {
		name   string
		demand Demand
		runs   []Run
		want   string
	}{
		{"under the lower bound of two", mpps(3.4), []Run{scaling}, "2 sized"},
		{"the median of two", mpps(3.6), []Run{scaling}, "3 sized"},
		{"with headroom", mpps(3.4, headroom(0.3)), []Run{scaling}, "4 sized"},
		{"fewer than were measured", mpps(1), []Run{linear(2).run(t, "throughput.cores=8")}, "at most 8 bound"},
		{"under the generator's limit", mpps(0.9), []Run{linear(2).with(generator(1)).run(t, one)}, "at most 1 bound"},
		{"saturated below the generator's limit", mpps(1), []Run{linear(2).with(generator(3)).run(t, four)}, "1 sized"},
		{"veth", mpps(1), []Run{linear(2).with(onVeth).run(t, one)}, "1 estimate"},
		{"all that the machine has", mpps(12), []Run{linear(2).with(func(m *model) { m.boot.CPUs = 4 }).run(t, four)}, "not reachable"},
		{"more than the port carries", mpps(1, line(0.9), headroom(0.2)), []Run{asic().run(t, inHardware)}, "not reachable"},
		{"between two frame sizes", mpps(3, frames(600)), []Run{linear(2).run(t, four, "frame_sizes=64,1518")}, "at most 2 bound"},
		{"a table that is rounded up", mpps(3, over(1.3e6)), []Run{linear(2).run(t, four, "tables=synthetic:full-view")}, "2 sized"},
		{"a far larger table", mpps(3, over(1000)), []Run{scaling}, "at most 2 bound"},
		{"a later, smaller table", mpps(3.4, over(1e6)), []Run{scaling, linear(9).run(t, four, "sample=20000")}, "2 sized"},
		{"a later run that failed", mpps(3.4), []Run{scaling, spoil(linear(9).run(t, four), "core", result.Failed)}, "2 sized"},
		{"no line through an invalid search", mpps(3), []Run{spoil(linear(2).run(t, four), "/2-core", result.Invalid)}, "at most 4 bound"},
		{"a later run of one round", mpps(3.4), []Run{scaling, linear(1).run(t, four, "rounds=1")}, "2 sized"},
		{"the worse of unlike searches", mpps(3.4), []Run{scaling, linear(4).run(t, four, "throughput.duration=60s")}, "2 sized"},
		{"hardware at the line rate", mpps(1, line(1), frames(imixMean)), []Run{asic().run(t, inHardware, "frame_sizes=354")}, "in hardware sized"},
		{"hardware under the generator's limit", mpps(10), []Run{asic().with(generator(18)).run(t, inHardware)}, "in hardware bound"},
		{"slow hardware", mpps(20), []Run{newModel(map[int]float64{0: 10}).run(t, inHardware)}, "not reachable"},
		{"hardware that is too small", mpps(1, over(1e6)), []Run{asic().with(room(200_000)).run(t, inHardware)}, "not reachable"},
		{"too small for its own table", mpps(1), []Run{asic().with(room(200_000)).run(t, inHardware)}, "not reachable"},
		{"large enough for a smaller one", mpps(1, over(150e3)), []Run{asic().with(room(200_000)).run(t, inHardware)}, "in hardware sized"},
	} {
		a := answer(t, tt.demand, tt.runs...)
		want(t, tt.name+" ("+a.Reason+")", column(a, coresAndBasis), tt.want)
		want(t, tt.name+", next run", a.NextRun, "")
	}
}

func TestOneDirectionSaysNothingOfTwo(t *testing.T) {
	run := asic().run(t, "paths=switchdev")
	line := float64(run.Boots[0].Ports[0].SpeedMbps) * 1e6
	for lines, reachable := range map[float64]Verdict{1.2: Unknown, 2.1: No} {
		a := answer(t, mpps(1, func(d *Demand) { d.Rate = quantity.Rate{Bits: lines * line} }), run)
		if got := a.Years[0].Reachable; got != reachable {
			t.Errorf("%v times the line: %v, want %v: %s", lines, got, reachable, a.Reason)
		}
	}
}

// Each first run leaves the question open, and the run that is printed must settle it.
func TestNoAnswerBeyondWhatWasMeasured(t *testing.T) {
	const one, four = "throughput.cores=1", "throughput.cores=1,2,4"
	for _, tt := range []struct {
		reason string
		demand Demand
		router *model
		first  []string
		then   string
	}{
		{"with 20,000 routes, not 1,290,000", mpps(7, over(1.29e6)), linear(2), []string{four, "sample=20000"}, "4 sized"},
		{"with 20,000 routes, not 1,000,000", mpps(7, over(1e6)), linear(2), []string{four, "sample=20000"}, "4 sized"},
		{"only a sample of 20,000 routes", mpps(7), linear(2), []string{four, "sample=20000"}, "4 sized"},
		{"with 1,000,000 routes, not 1,100,000", mpps(7, over(1.1e6)), linear(2), []string{four}, "4 sized"},
		{"not known to hold 1,005,000 routes", mpps(7, over(1.005e6)), asic(), []string{"paths=switchdev"}, "in hardware sized"},
		{"but that was with 1,000,000 routes", mpps(12, over(1000)), plateau(), []string{upTo16}, "not reachable"},
		{"the generator reached its limit at 1.00 Mpps on 1 core", mpps(7), linear(2).with(generator(1)), []string{one}, "4 sized"},
		{"the generator reached its limit at 100 kpps", mpps(7), linear(2), []string{one, "throughput.max_rate=100000"}, "4 sized"},
		{"the generator reached its limit at 10.0 Mpps", mpps(40), asic().with(generator(10)), []string{"paths=switchdev"}, "in hardware bound"},
		{"more than 4 cores were not measured", mpps(12), linear(2), []string{four}, "7 sized"},
		{"more than 2 cores were not measured", mpps(12), plateau(), []string{"throughput.cores=1,2"}, "not reachable"},
		{"frames of 354 bytes were not measured", mpps(7, frames(imixMean)), linear(2), []string{four}, "4 sized"},
		{"frames of 64 bytes were not measured", mpps(3), linear(2), []string{four, "frame_sizes=1518"}, "2 sized"},
		{"only known to lie between", mpps(11, frames(600)), linear(2), []string{upTo16, "frame_sizes=64,1518"}, "6 sized"},
		{"IPv6, which is 30% of the traffic", mpps(5, ipv6(0.3)), linear(2), []string{four}, "4 sized"},
		{"hit the caches more often", mpps(7), linear(2), []string{four, "destinations=one"}, "4 sized"},
		{"a working set of 100", mpps(7), linear(2), []string{four, "working_set=100"}, "4 sized"},
		{"2 rounds, too few", mpps(7), linear(2), []string{four, "rounds=2"}, "4 sized"},
		{"how many cores forwarded", mpps(7), linear(2), nil, "4 sized"},
		{"no throughput was measured", mpps(7), linear(2), []string{"measure=capacity"}, "4 sized"},
	} {
		first := tt.router.run(t, tt.first...)
		p := planFor(t, tt.demand, first)
		a := p.Answers[0]
		wantMention(t, tt.reason, a.Reason)
		if y := a.Years[0]; y.Cores != nil || y.BusyCores != nil || y.Reachable == No {
			t.Errorf("%s: got %s", tt.reason, a.Summary)
		}
		want(t, tt.reason+", extrapolated", a.Years[0].Extrapolated, strings.HasSuffix(tt.reason, "cores were not measured"))
		wantMention(t, a.NextRun, text(t, p))
		then := answer(t, tt.demand, first, tt.router.runCommand(t, a.NextRun))
		want(t, fmt.Sprintf("%s, after %s (%s)", tt.reason, a.NextRun, then.Reason), column(then, coresAndBasis), tt.then)
	}
}

func TestATesterThatIsTooSmallIsNamed(t *testing.T) {
	a := answer(t, mpps(100), linear(2).with(generator(1)).run(t, "throughput.cores=1"))
	want(t, "cores", column(a, coresAndBasis), "no answer")
	wantMention(t, "needs a tester that sends 100 Mpps, and this one may manage only 16.0 Mpps", a.Notes...)
}

func TestFiguresThatGiveNothing(t *testing.T) {
	const one = "throughput.cores=1"
	begun := *linear(2).run(t, one).Run
	begun.Trials = nil

	// It loses 7% at half the rate that its search found.
	lossy := linear(2).run(t, one)
	loaded := lossy.Cells[0]
	loaded.Name, loaded.Measure, loaded.LoadPercent = "loaded", result.LoadedLatency, 50
	lossy.Cells = append(lossy.Cells, loaded)
	lossy.Trials = append(lossy.Trials, result.Trial{
		Cell: loaded.Name, Round: 1, Status: result.OK, Load: &result.LoadTrial{Rate: 1e6}, Frames: &result.Frames{Sent: 100, Received: 93, Lost: 7},
	})

	external := linear(2).run(t)
	external.Paths = []result.Path{{Name: "kernel", Kind: "external", External: true}} // whatever it is called
	for _, tt := range []struct {
		reason string
		demand Demand
		run    Run
	}{
		{"is lossy", mpps(1), lossy},
		{"is not-measured", mpps(1), Run{"begun", &begun}},
		{"emulated", mpps(1), linear(2).with(func(m *model) { m.boot.Emulated = true }).run(t, one)},
		{"is invalid: round 1: wrong next hop", mpps(1), spoil(linear(2).run(t, one), "core", result.Invalid)},
		{"it is unsupported", mpps(1), spoil(linear(2).run(t, one), "core", result.Unsupported)},
		{"at every rate", mpps(1), linear(0).run(t, one)},
		{"no real line rate", Demand{Rate: quantity.Rate{LineShare: 0.5}, FrameSize: 64}, linear(2).with(onVeth).run(t, one)},
		{"table cannot be read", mpps(1, over(1e6)), external},
	} {
		a := answer(t, tt.demand, tt.run)
		want(t, tt.reason, column(a, coresAndBasis), "no answer")
		wantMention(t, strings.TrimPrefix(tt.reason, "it "), a.Summary)
	}
	want(t, "an external router as it is", column(answer(t, mpps(1), external), coresAndBasis), "as it was set up")
	if _, err := Make([]string{"latency"}, []*result.Run{linear(2).run(t, "measure=latency").Run}, mpps(1)); err == nil {
		t.Error("latency alone made a plan")
	}
}

func TestRunsThatDisagreeAreRefused(t *testing.T) {
	slow, fast := linear(2).run(t, upTo16), linear(4).run(t, upTo16)
	want(t, "alone", column(answer(t, mpps(11), slow), coresAndBasis)+", "+column(answer(t, mpps(11), fast), coresAndBasis), "6 sized, 3 sized")
	for name, runs := range map[string][]Run{
		"the faster last":            {slow, fast},
		"the faster first":           {fast, slow},
		"two against one":            {slow, linear(2).run(t, upTo16), fast},
		"one invalid":                {slow, spoil(linear(2).run(t, upTo16), "core", result.Invalid)},
		"a generator that got more":  {slow, linear(4).with(generator(3)).run(t, upTo16)},
		"beside a much larger table": {slow, fast, linear(4).run(t, upTo16, "tables=synthetic:full-view:1500000")},
	} {
		a := answer(t, mpps(11, over(1e6)), runs...)
		want(t, name, column(a, coresAndBasis), "no answer")
		wantMention(t, "the runs disagree", a.Reason)
		wantMention(t, "2.00 Mpps in "+slow.Dir, a.Reason)
	}
}

func TestRunsThatAgreeArePooled(t *testing.T) {
	const cores = "throughput.cores=1,2"
	runs := []Run{linear(2).run(t, cores, "throughput.duration=1s", "throughput.duration_sum=7s", "throughput.exceed_ratio=20", "throughput.rest=3s")}
	alone := answer(t, mpps(3.9), runs...)
	want(t, "one run", column(alone, coresAndBasis), "no answer")
	copied := *runs[0].Run
	want(t, "and its copy", column(answer(t, mpps(3.9), runs[0], Run{"copy", &copied}), coresAndBasis), "no answer")

	for _, mpps := range []float64{2.01, 1.99, 2} {
		runs = append(runs, linear(mpps).runCommand(t, alone.NextRun))
	}
	pooled := answer(t, mpps(3.9), runs...)
	want(t, "four runs", column(pooled, coresAndBasis), "2 sized")
	wantMention(t, "--set throughput.duration_sum=7s --set throughput.exceed_ratio=20% --set throughput.rest=3s", alone.NextRun)
	wantMention(t, "agree, and were pooled", pooled.Notes...)
	slices.Reverse(runs)
	want(t, "in another order", orZero(answer(t, mpps(3.9), runs...).Years[0].ExactCores), orZero(pooled.Years[0].ExactCores))
}

// 1M routes that grow by 10% are 1.1M, 1.21M, 1.331M and, in year 8, 2.14M.
func TestTableFit(t *testing.T) {
	d := mpps(1, over(1e6))
	d.RouteGrowth, d.Years = 0.1, 3
	fill := func(m *model, routes int) Run {
		return m.run(t, "paths=switchdev", "measure=capacity,throughput", "families=4,6", fmt.Sprint("tables=synthetic:full-view:", routes))
	}
	trapping := func(n int) *model { return asic().with(func(m *model) { m.trapped = n }) }
	// A fifth of 1M is IPv6, for which there was room for 100k, though 1.3M went in.
	lopsided := fill(asic(), 1_500_000)
	for _, trial := range lopsided.Trials {
		trial.Installed.Routes[6], trial.Installed.Failed[6] = 100_000, 200_000
	}
	for _, tt := range []struct {
		name     string
		runs     []Run
		fits     string
		outgrown int
	}{
		{"overflows", []Run{fill(asic().with(room(1_200_000)), 2e6)}, "yes; yes; no; no", 2},
		{"overflows after the plan", []Run{fill(asic().with(room(2e6)), 3e6)}, "yes; yes; yes; yes", 8},
		{"a later, smaller table", []Run{fill(asic().with(room(1_200_000)), 2e6), fill(asic(), 1000)}, "yes; yes; no; no", 2},
		{"more room in a later run", []Run{fill(asic().with(room(1_200_000)), 2e6), fill(asic(), 2e6)}, "yes; yes; unknown; unknown", 8},
		{"too small today", []Run{fill(asic().with(room(500_000)), 2e6)}, "no; no; no; no", 0},
		{"held all it was given", []Run{fill(asic(), 1_150_000)}, "yes; yes; unknown; unknown", -1},
		{"one family overflows", []Run{lopsided}, "unknown; unknown; unknown; no", 3},
		{"most are trapped", []Run{fill(trapping(1_500_000), 2e6)}, "no; no; no; no", 0},
		{"some are trapped", []Run{fill(trapping(700_000), 2e6)}, "unknown; unknown; unknown; no", 3},
	} {
		a := answer(t, d, tt.runs...)
		want(t, tt.name, column(a, tableFits), tt.fits)
		if a.TableOutgrownIn == nil {
			a.TableOutgrownIn = new(-1)
		}
		want(t, tt.name, *a.TableOutgrownIn, tt.outgrown)
		for _, y := range a.Years {
			if y.TableFits != Yes && (y.Cores != nil || y.Basis != None) {
				t.Errorf("%s: year %d has cores for a table that is not known to fit", tt.name, y.Year)
			}
		}
	}
	wantMention(t, "does not fit: it holds 500,000 routes, and traps 1,500,000 more to the CPU", answer(t, d, fill(trapping(1_500_000), 2e6)).Summary)
}

func TestMitigationCost(t *testing.T) {
	const cores = "throughput.cores=1,2,4"
	cost := func(d Demand, with, without Run) Answer { return planFor(t, d, with, without).Answers[1] }
	byDefault := linear(2).run(t, cores)

	got := cost(mpps(6), byDefault, linear(3).with(unmitigated).run(t, cores)).MitigationCost
	want(t, "saturated", fmt.Sprint(got.Cores, " ", got.Basis, " ", got.WithinNoise), "1 sized false")
	want(t, "within noise", cost(mpps(6), byDefault, linear(2.02).with(unmitigated).run(t, cores)).MitigationCost.WithinNoise, true)

	// Both keep up with the generator, at 500 or 250 ns a frame.
	got = cost(mpps(0.8), linear(2).with(generator(1)).run(t, cores), linear(4).with(generator(1)).with(unmitigated).run(t, cores)).MitigationCost
	want(t, "by CPU time", fmt.Sprint(got.Cores, " ", got.Basis, " ", got.WithinNoise), "0.2 estimate false")

	a := cost(mpps(6, over(1e6)), byDefault, linear(3).with(unmitigated).run(t, cores, "tables=synthetic:full-view:1500000"))
	want(t, "on another table", a.MitigationCost, nil)
	wantMention(t, "other tables", a.Notes...)
}

// A template as it stands must answer for the default frames and for the smallest.
func TestTheLabTemplatesGiveAnAnswer(t *testing.T) {
	for template, paths := range map[string]string{
		"connectx": "kernel xdp-fib xdp-table flower", "bluefield": "kernel xdp-fib xdp-table flower",
		"e810": "kernel xdp-fib xdp-table", "spectrum": "switchdev",
	} {
		run := linear(2).runProfile(t, template)
		for _, size := range []float64{64, imixMean, 1000} {
			answered := 0
			for _, a := range planFor(t, mpps(3, frames(size), ipv6(0.3), over(1.28e6), headroom(0.2)), run).Answers {
				if !slices.Contains(strings.Fields(paths), a.Path) {
					continue
				}
				if answered++; a.Years[0].Cores == nil || a.TableMemory == nil {
					t.Errorf("%s: %s", template, a.Summary)
				}
			}
			want(t, template+"'s paths", answered, len(strings.Fields(paths)))
		}
	}
}

func TestPathsAreKnownByTheirKind(t *testing.T) {
	const paths = "paths=[{name: switchdev, kind: xdp-fib, options: {mode: generic}}, {name: asic, kind: switchdev}]"
	router := linear(2)
	first := router.run(t, paths, "throughput.cores=1,2")
	p := planFor(t, mpps(7), first)
	want(t, "in software", column(p.Answers[0], coresAndBasis), "no answer")
	want(t, "in hardware", column(p.Answers[1], coresAndBasis), "in hardware sized")

	next := router.runCommand(t, p.Answers[0].NextRun)
	want(t, "the next run's paths", fmt.Sprint(next.Paths), fmt.Sprint(first.Paths[:1]))
	want(t, "after it", column(answer(t, mpps(7), first, next), coresAndBasis), "4 sized")
}
