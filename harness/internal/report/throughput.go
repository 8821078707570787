package report

import (
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

func (p *page) addThroughput(rows []rows.Row) {
	p.addRates(rows)
	p.addLoadedLatency(rows)
	p.addLossCurves(rows)
	for _, row := range rows {
		if len(row.Departures) > 0 && row.Value != nil {
			p.warn("Departs from RFC 2544 and RFC 8219, first in that %s. The report lists every departure.", row.Departures[0])
		}
	}
}

// rateScale keeps to three digits or more.
func rateScale(all []rows.Row) scale {
	if slices.ContainsFunc(all, func(r rows.Row) bool { return r.Value != nil && *r.Value < 100_000 }) {
		return scale{"pps", 1, ".0f"}
	}
	return scale{"Mpps", 1e6, ".3f"}
}

func (p *page) addRates(all []rows.Row) {
	rates := withMetric(all, "pdr")
	unit := rateScale(rates)
	for _, row := range rates {
		figure := func(metric string, s scale) string {
			r := find(all, row.Cell, metric)
			if r.AtLeast {
				return "≥" + s.number(r.Value)
			}
			return s.number(r.Value)
		}
		columns := []string{"NDR", "PDR", "95% interval", "Mbit/s", "% of line", "CPU ns/frame", "minus kernel path"}
		figures := []string{
			figure("ndr", unit), figure("pdr", unit), unit.interval(row.Low, row.High),
			figure("pdr_bps", scale{"Mbit/s", 1e6, ".0f"}), figure("pdr_line_share", scale{"%", 1, ".1f"}),
			figure("cpu_per_packet", scale{"ns", 1, ".0f"}), "",
		}
		if row.Path != "kernel" && row.Baseline != "" {
			figures[len(figures)-1] = unit.difference(row)
		}
		if !slices.ContainsFunc(rates, func(r rows.Row) bool { return r.LineRate != nil }) {
			columns, figures = slices.Delete(columns, 4, 5), slices.Delete(figures, 4, 5)
		}
		if row.Status == result.GeneratorLimited { // its figures show, marked as bounds
			row.Status, row.Reason = result.OK, "generator-limited: "+row.Reason
		}
		if cpu := find(all, row.Cell, "cpu_per_packet"); row.Status == result.OK && cpu.Value == nil {
			row.Findings = append(slices.Clone(row.Findings), "No CPU time: "+cpu.Reason+".")
		} else if row.Status == result.OK {
			row.Findings = append(slices.Clone(row.Findings), cpu.Caveat)
		}
		row.Value = nil // no latency
		p.add(p.section(loadTitle("Throughput", row), unit, row.Emulated, columns...), tableHeading(all, row), pathOnCores(row), row, figures...)
	}
}

func (p *page) addLoadedLatency(rows []rows.Row) {
	medians := ofMeasure(withMetric(rows, "latency_p50"), result.LoadedLatency)
	unit := scaleFor(medians)
	for _, row := range medians {
		s := p.section(loadTitle("Latency under load", row), unit, row.Emulated, "pps", "median", "95% interval", "p99", "p99.9", "loss")
		p.add(s, joined(row.Table, pathOnCores(row)), fmt.Sprintf("%d%% of PDR", *row.LoadPercent), row,
			offered(row), unit.number(row.Value), unit.interval(row.Low, row.High),
			unit.number(find(rows, row.Cell, "latency_p99").Value), unit.number(find(rows, row.Cell, "latency_p99.9").Value),
			percent(find(rows, row.Cell, "loss").Value))
	}
}

func (p *page) addLossCurves(rows []rows.Row) {
	for _, row := range ofMeasure(withMetric(rows, "loss"), result.LossCurve) {
		s := p.section(loadTitle("Loss curve", row), scale{unit: "percent"}, row.Emulated, "pps", "loss")
		loss := percent(row.Value)
		row.Value = nil // no latency
		p.add(s, joined(row.Table, pathOnCores(row)), fmt.Sprintf("%d%% load", *row.LoadPercent), row, offered(row), loss)
	}
}

func ofMeasure(all []rows.Row, measure string) []rows.Row {
	return slices.DeleteFunc(all, func(r rows.Row) bool { return r.Measure != measure })
}

func loadTitle(what string, row rows.Row) string {
	return fmt.Sprintf("%s: IPv%d, %d-byte frames, %s", what, row.Family, *row.FrameSize, destinations(row))
}

func pathOnCores(row rows.Row) string {
	switch {
	case row.Cores == nil:
		return row.Path
	case *row.Cores == 1:
		return row.Path + ", 1 core"
	}
	return fmt.Sprintf("%s, %d cores", row.Path, *row.Cores)
}

func offered(row rows.Row) string {
	if row.Load == nil {
		return absent
	}
	return english.Sprint(*row.Load)
}
