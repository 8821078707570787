package report

import (
	"fmt"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
)

// absent stands where nothing was measured.
const absent = "-"

var english = message.NewPrinter(language.English)

// A scale is the unit in which a section shows nanoseconds.
type scale struct {
	unit   string
	nanos  float64
	format string
}

// scaleFor keeps to nanoseconds unless every figure would have five digits.
func scaleFor(rows []rows.Row) scale {
	s := scale{"ns", 1, ".0f"}
	for _, row := range rows {
		if row.Unit == analysis.Instructions {
			return scale{analysis.Instructions, 1, ".0f"}
		}
		if row.Value == nil {
			continue
		}
		if *row.Value < 10_000 {
			return scale{"ns", 1, ".0f"}
		}
		s = scale{"µs", 1000, ".1f"}
	}
	return s
}

func (s scale) number(ns *float64) string {
	if ns == nil {
		return absent
	}
	return english.Sprintf("%"+s.format, *ns/s.nanos)
}

func (s scale) signed(ns float64) string { return english.Sprintf("%+"+s.format, ns/s.nanos) }

func (s scale) interval(low, high *float64) string {
	if low == nil || high == nil {
		return absent
	}
	return s.number(low) + " to " + s.number(high)
}

// difference gives no figure whose sign the rounds leave open.
func (s scale) difference(row rows.Row) string {
	switch {
	case row.Delta == nil:
		return absent
	case row.DeltaLow == nil || row.DeltaHigh == nil:
		return s.signed(*row.Delta) + " (no interval)"
	}
	size := s.signed(*row.Delta)
	if row.Verdict == string(analysis.NoDifference) {
		size = "none shown"
	}
	if *row.DeltaLow == *row.DeltaHigh { // a count
		return size
	}
	return fmt.Sprintf("%s (%s to %s)", size, s.signed(*row.DeltaLow), s.signed(*row.DeltaHigh))
}

// percent never rounds a loss to none.
func percent(p *float64) string {
	switch {
	case p == nil:
		return absent
	case *p >= 1:
		return fmt.Sprintf("%.4g%%", *p)
	case *p > 0 && *p < 0.001:
		return "<0.001%"
	}
	return fmt.Sprintf("%.2g%%", *p)
}
