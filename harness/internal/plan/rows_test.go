package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/harness/result"
)

// search returns the rows of one on a 100G NIC with saturated cores, 64-byte
// frames and a table of 2M routes, unless the changes say otherwise.
func search(family, cores int, mpps float64, changes ...func(*result.Row)) []result.Row {
	pdr := result.Row{
		Measure: result.Throughput, Metric: "pdr", Value: new(mpps * 1e6), Low: new(mpps * 0.99e6), High: new(mpps * 1.01e6), Status: result.OK,
		Device: "cx6", Driver: "mlx5_core", Mitigations: "default", Path: "kernel", ForwardedBy: "kernel",
		Family: family, Table: "full", Routes: new(map[int]int{4: 1_600_000, 6: 400_000}[family]),
		FrameSize: new(map[int]int{4: 64, 6: 78}[family]), Destinations: "random", Cores: &cores,
		LoadRow: result.LoadRow{CPUBusy: new(0.98)},
	}
	pdr.LineRate = new(100e9 / 8 / float64(*pdr.FrameSize+20))
	for _, change := range changes {
		change(&pdr)
	}
	pdr.Cell = fmt.Sprintf("%s/ipv%d/%dB/%d-core", pdr.Table, family, *pdr.FrameSize, cores)
	cpu := pdr
	if cpu.Metric, cpu.Low, cpu.High = "cpu_per_packet", nil, nil; pdr.Value != nil {
		cpu.Value = new(1000 * float64(cores) * *pdr.CPUBusy / mpps)
	}
	return []result.Row{pdr, cpu}
}

func onVeth(r *result.Row)   { r.Driver, r.LineRate = "veth", nil }
func emulated(r *result.Row) { r.Emulated = true }
func inHardware(r *result.Row) {
	r.Path, r.ForwardedBy, r.Cores, r.CPUBusy = "switchdev", "hardware", nil, new(0.0)
}
func halfIdle(r *result.Row)  { r.CPUBusy = new(0.5) }
func invalid(r *result.Row)   { r.Status, r.Reason, r.Value = result.Invalid, "wrong next hop", nil }
func tinyTable(r *result.Row) { r.Table, r.Routes = "default-route", new(1) }

func later(r *result.Row)          { r.Started = "2026" }
func neverInstalled(r *result.Row) { r.Routes = nil }

func generatorLimited(r *result.Row) {
	r.Status, r.AtLeast, r.CPUBusy = result.GeneratorLimited, true, new(0.5)
}

func unmitigated(r *result.Row) {
	r.Mitigations, r.SwitchedOff = "mitigations=off", []string{"spec_rstack_overflow"}
}

// capacity returns the rows of a switch that was offered held+failed routes.
func capacity(family int, held, failed float64, changes ...func(*result.Row)) []result.Row {
	row := search(family, 0, 1, append(changes, inHardware)...)[0]
	row.Measure, row.Cell = result.Capacity, fmt.Sprint("capacity/ipv", family)
	taken, refused := row, row
	taken.Metric, taken.Value, taken.AtLeast = "routes_offloaded", &held, failed == 0
	refused.Metric, refused.Value = "routes_failed", &failed
	return []result.Row{taken, refused}
}

func mpps(rate float64) Demand { return Demand{Rate: Rate{Frames: rate * 1e6}, FrameSize: 64} }

func answers(t *testing.T, d Demand, rows ...[]result.Row) []Answer {
	t.Helper()
	var all []result.Row
	for _, some := range rows {
		all = append(all, some...)
	}
	p, err := Make(all, d)
	if err != nil {
		t.Fatal(err)
	}
	return p.Answers
}

// column joins one figure of every year.
func column(a Answer, figure func(Year) any) string {
	var all []string
	for _, y := range a.Years {
		all = append(all, fmt.Sprint(figure(y)))
	}
	return strings.Join(all, "; ")
}

func coresAndBasis(y Year) any { return y.cores() + " " + y.basis() }
func tableFits(y Year) any     { return y.TableFits }

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantMention(t *testing.T, text string, texts ...string) {
	t.Helper()
	if !strings.Contains(strings.Join(texts, "\n"), text) {
		t.Errorf("%q is not among %q", text, texts)
	}
}
