package plan

import (
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/harness/result"
)

// An IMIX frame has 4246/12 = 353.83 bytes, and 2990.67 bits on the wire, so 40G is
// 13.375 Mpps. With 30% unused the router must do 19.107, and 1.2 times that each
// year: 22.928, 27.514, 33.017, 39.620, 47.544.
//
// A core does 2 Mpps of IPv4 or 1 of IPv6, so a frame takes 0.7×0.5 + 0.3×1 = 0.65 µs:
// 12.42, 14.90, 17.88, 21.46, 25.75 and 30.90 cores, of which 16 were measured.
//
// Without mitigations it does 2.5 or 1.25, and a frame takes 0.52 µs: 24.72 cores in
// year 5, which is 6.18 fewer.
//
// The routes are 1.3M × 1.08^5 = 1,910,126 by then, within the 2M that were measured.
func TestFiveYearsOf40G(t *testing.T) {
	d := Demand{Rate: Rate{Bits: 40e9}, FrameSize: imixMean, IPv6Share: 0.3, Routes: 1.3e6, RouteGrowth: 0.08, TrafficGrowth: 0.2, Headroom: 0.3, Years: 5}
	all := answers(t, d, search(4, 16, 32), search(6, 16, 16), search(4, 16, 40, unmitigated), search(6, 16, 20, unmitigated))
	a := all[0]
	want(t, "cores", column(a, coresAndBasis), "13 sized; 15 sized; 18 sized, extrapolated; 22 sized, extrapolated; 26 sized, extrapolated; 31 sized, extrapolated")
	want(t, "frames", *a.Years[0].Frames, 13_374_944)
	want(t, "routes", *a.Years[5].Routes, 1_910_126)
	want(t, "table", column(a, tableFits), "yes; yes; yes; yes; yes; yes")
	want(t, "carried", column(a, func(y Year) any { return y.RateFits }), "yes; yes; no; no; no; no")
	wantMention(t, "An IPv4 frame is taken to cost what one of 64 bytes did", a.Extrapolations...)
	wantMention(t, "more than one port of 100Gbit/s", a.Extrapolations...) // 40G × 1.2^4 / 0.7 = 118G

	var text strings.Builder
	if err := (Plan{Assumptions: d.assumptions(), Answers: all}).Text(&text); err != nil {
		t.Fatal(err)
	}
	wantMention(t, "cost 6.2 cores in year 5 (sized).", text.String())
	wantMention(t, "5 33.3M 31 sized, extrapolated 30.3 no 1.91M yes", strings.Join(strings.Fields(text.String()), " "))
	wantMention(t, "30% stays unused", text.String())
	want(t, "cost on the default boot", a.MitigationCost, nil)
}

func TestCores(t *testing.T) {
	// 1, 2 and 4 cores do 2, 3.6 and 6 Mpps: the last two add 1.2 each.
	scaling := [][]result.Row{search(4, 1, 2), search(4, 4, 6), search(4, 2, 3.6)}
	frames := func(size int) func(*result.Row) {
		return func(r *result.Row) { r.FrameSize, r.LineRate = &size, new(100e9/8/float64(size+20)) }
	}
	shrunk := func(r *result.Row) { r.Started, r.Routes = "2026", new(1000) }
	withRoutes, big, half := mpps(3), mpps(3), mpps(0)
	withRoutes.Routes, big.FrameSize, half.Rate = 1e6, 1200, Rate{LineShare: 0.5}

	for _, tt := range []struct {
		name   string
		demand Demand
		rows   [][]result.Row
		cores  string
		exact  float64
	}{
		{"exactly what two did", mpps(3.6), scaling, "2 sized", 2},
		{"between two counts", mpps(4.8), scaling, "3 sized", 3},           // 3.6 + 1.2
		{"beyond them", mpps(12), scaling, "9 sized, extrapolated", 9},     // 6 + 5×1.2, not 12/1.5 = 8
		{"half the line", half, scaling, "62 sized, extrapolated", 61.004}, // 4 + (74.405-6)/1.2
		{"scaling above the mean", mpps(10), [][]result.Row{search(4, 1, 1), search(4, 2, 4)}, "5 sized, extrapolated", 5},
		{"generator-limited", mpps(3), [][]result.Row{search(4, 4, 4, generatorLimited)}, "at most 3 bound", 3},
		{"cores to spare", mpps(3), [][]result.Row{search(4, 4, 4, halfIdle)}, "at most 3 bound", 3},
		{"saturated below the generator's limit", mpps(1), [][]result.Row{search(4, 1, 2), search(4, 4, 4, generatorLimited)}, "1 sized", 0.5},
		{"veth", mpps(3), [][]result.Row{search(4, 1, 1, onVeth)}, "3 estimate, extrapolated", 3},
		{"generator-limited veth", mpps(1), [][]result.Row{search(4, 1, 1, onVeth, generatorLimited)}, "at most 1 estimate", 1},
		{"the table that is large enough", withRoutes, [][]result.Row{search(4, 4, 12, tinyTable), search(4, 4, 4)}, "3 sized", 3},
		{"a tiny table alone", withRoutes, [][]result.Row{search(4, 4, 12, tinyTable)}, "1 estimate", 1},
		{"the nearest frames that saturate", big, [][]result.Row{search(4, 4, 12), search(4, 4, 6, frames(512)), search(4, 4, 3, frames(1518), halfIdle)}, "2 sized", 2},
		{"the later of two runs", mpps(3), [][]result.Row{search(4, 4, 12, func(r *result.Row) { r.Started = "2026" }), search(4, 4, 4)}, "1 sized", 1},
		{"a later, smaller table of that name", withRoutes, [][]result.Row{search(4, 4, 12, shrunk), search(4, 4, 4)}, "3 sized", 3},
		{"a smaller table on other cores", withRoutes, [][]result.Row{search(4, 1, 3, shrunk), search(4, 4, 4)}, "3 sized", 3},
		{"another run's IPv6 routes", withRoutes, [][]result.Row{search(4, 4, 12, shrunk), search(6, 4, 4, func(r *result.Row) { r.Routes = new(900_000) })}, "1 estimate", 1},
		{"a failure that was made good", mpps(3), [][]result.Row{search(4, 4, 1, invalid, neverInstalled), search(4, 4, 4, later)}, "3 sized", 3},
		{"invalid frames further off", mpps(3), [][]result.Row{search(4, 4, 4), search(4, 4, 3, frames(1518), invalid)}, "3 sized", 3},
		{"generator-limited hardware", mpps(10), [][]result.Row{search(4, 0, 18, inHardware, generatorLimited)}, "0 bound", 0},
		{"hardware at the line rate", mpps(10), [][]result.Row{search(4, 0, 148.8, inHardware, func(r *result.Row) { r.AtLeast = true })}, "0 sized", 0},
		{"hardware", mpps(100), [][]result.Row{search(4, 0, 148.8, inHardware)}, "0 sized", 0},
	} {
		a := answers(t, tt.demand, tt.rows...)[0]
		want(t, tt.name, column(a, coresAndBasis), tt.cores)
		want(t, tt.name, orZero(a.Years[0].ExactCores), tt.exact)
	}
}

func TestFiguresThatGiveNothing(t *testing.T) {
	mixed, half := mpps(1), mpps(0)
	mixed.IPv6Share, half.Rate = 0.3, Rate{LineShare: 0.5}
	for _, tt := range []struct {
		reason string
		demand Demand
		rows   [][]result.Row
	}{
		{"emulated", mpps(1), [][]result.Row{search(4, 1, 2, emulated)}},
		{"is invalid: wrong next hop", mpps(1), [][]result.Row{search(4, 1, 2, invalid), search(4, 1, 9, tinyTable)}},
		{"full/ipv4/64B/1-core is invalid", mpps(1), [][]result.Row{search(4, 1, 2, invalid), search(4, 1, 2, func(r *result.Row) { r.FrameSize = new(1518) })}},
		{"is invalid", mpps(1), [][]result.Row{search(4, 1, 2), search(4, 1, 2, invalid, neverInstalled, later)}},
		{"IPv6, which is 30% of the traffic; run throughput with --set families=4,6", mixed, [][]result.Row{search(4, 1, 2)}},
		{"at every rate", mpps(1), [][]result.Row{search(4, 1, 0)}},
		{"no number of cores", mpps(3), [][]result.Row{search(4, 1, 2), search(4, 2, 1.9)}},
		{"how many cores forwarded", mpps(1), [][]result.Row{search(4, 1, 2, func(r *result.Row) { r.Cores = nil })}},
		{"no real line rate", half, [][]result.Row{search(4, 1, 2, onVeth)}},
		{"not shown to carry", mpps(20), [][]result.Row{search(4, 0, 10, inHardware, generatorLimited)}},
	} {
		a := answers(t, tt.demand, tt.rows...)[0]
		want(t, tt.reason, column(a, coresAndBasis), "- none")
		wantMention(t, tt.reason, a.Reason)
	}
	if _, err := Make([]result.Row{{Measure: result.Latency}}, mpps(1)); err == nil {
		t.Error("latency alone made a plan")
	}
}

// 1M routes that grow by 10% are 1.1M, 1.21M, 1.331M and, in year 8, 2.14M.
func TestTableFit(t *testing.T) {
	d := mpps(1)
	d.Routes, d.RouteGrowth, d.Years = 1e6, 0.1, 3
	for _, tt := range []struct {
		name     string
		rows     [][]result.Row
		fits     string
		outgrown int
	}{
		// Both families got 60% of their routes in: 1.2M.
		{"overflows", [][]result.Row{capacity(4, 960e3, 640e3), capacity(6, 240e3, 160e3)}, "yes; yes; no; no", 2},
		{"overflows after the plan", [][]result.Row{capacity(4, 2e6, 1e6)}, "yes; yes; yes; yes", 8},
		{"a later, smaller table of that name", [][]result.Row{capacity(4, 1.2e6, 1e6), capacity(4, 1000, 0, later)}, "yes; yes; no; no", 2},
		{"more room in a later run", [][]result.Row{capacity(4, 1.2e6, 1e6), capacity(4, 2.2e6, 0, later)}, "yes; yes; yes; yes", -1},
		{"too small today", [][]result.Row{capacity(4, 500e3, 1e6)}, "no; no; no; no", 0},
		{"held all it was given", [][]result.Row{capacity(4, 900e3, 0), capacity(6, 250e3, 0)}, "yes; yes; unknown; unknown", -1},
		// A third of 1M is IPv6, for which there was room for 200k, though 1.2M went in.
		{"one family overflows", [][]result.Row{capacity(4, 1e6, 0), capacity(6, 200e3, 300e3)}, "unknown; unknown; no; no", 2},
		{"invalid", [][]result.Row{search(4, 1, 1, invalid)}, "unknown; unknown; unknown; unknown", -1},
		{"emulated", [][]result.Row{search(4, 1, 1, emulated)}, "unknown; unknown; unknown; unknown", -1},
	} {
		a := answers(t, d, tt.rows...)[0]
		want(t, tt.name, column(a, tableFits), tt.fits)
		if a.TableOutgrownIn == nil {
			a.TableOutgrownIn = new(-1)
		}
		want(t, tt.name, *a.TableOutgrownIn, tt.outgrown)
	}
}

func TestMitigationCost(t *testing.T) {
	// Both boots keep up with the generator's 2 Mpps, on a core that is 50% or 40%
	// busy: 250 or 200 ns a frame, and at 10 Mpps 2.5 or 2 cores.
	lessBusy := func(r *result.Row) { r.CPUBusy = new(0.4) }
	cost := answers(t, mpps(10), search(4, 1, 2, generatorLimited), search(4, 1, 2, generatorLimited, unmitigated, lessBusy))[1].MitigationCost
	want(t, "cores", cost.Cores, 0.5)
	want(t, "basis", cost.Basis, Estimate)

	// 2 and 2.02 Mpps, each give or take 1%.
	want(t, "within noise", answers(t, mpps(10), search(4, 1, 2), search(4, 1, 2.02, unmitigated))[1].MitigationCost.WithinNoise, true)

	for note, change := range map[string]func(*result.Row){
		"switched nothing off": func(r *result.Row) { r.SwitchedOff = []string{} },
		"other tables or":      func(r *result.Row) { r.Routes = new(1000) },
		"other tables":         tinyTable,
	} {
		a := answers(t, mpps(10), search(4, 1, 2), search(4, 1, 3, unmitigated, change))[1]
		want(t, note, a.MitigationCost, nil)
		wantMention(t, note, a.Notes...)
	}
}

func TestASpoiltSearchOnMoreCoresIsNamed(t *testing.T) {
	a := answers(t, mpps(3), search(4, 1, 2), search(4, 4, 6, invalid))[0]
	wantMention(t, "Left out: full/ipv4/64B/4-core is invalid", a.Notes...)
}
