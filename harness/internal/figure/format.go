package figure

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/result"
)

// English prints numbers with commas between the thousands.
var English = message.NewPrinter(language.English)

// A Scale shows the values of one unit with one prefix.
type Scale struct {
	Unit   string
	Factor float64 // of the rows' unit in one of this
}

// ScaleFor returns the scale in which a value of that size reads best.
func ScaleFor(unit string, size float64) Scale {
	size = math.Abs(size)
	switch unit {
	case "ns":
		for _, s := range []Scale{{"s", 1e9}, {"ms", 1e6}, {"µs", 1e3}} {
			if size >= 10*s.Factor {
				return s
			}
		}
	case "pps", "bit/s":
		for _, s := range []Scale{{"G", 1e9}, {"M", 1e6}, {"k", 1e3}} {
			if size >= s.Factor {
				return Scale{s.Unit + unit, s.Factor}
			}
		}
	}
	return Scale{unit, 1}
}

// Number gives three digits or the whole part, and never rounds a value to zero.
func (s Scale) Number(v float64) string {
	v /= s.Factor
	decimals := 0
	if size := math.Abs(v); size > 0 && (v != math.Trunc(v) || s.Factor != 1) {
		decimals = max(0, 2-int(math.Floor(math.Log10(size))))
	}
	return English.Sprintf("%."+strconv.Itoa(decimals)+"f", v+0)
}

// Signed is Number for a difference.
func (s Scale) Signed(v float64) string {
	if v > 0 {
		return "+" + s.Number(v)
	}
	return s.Number(v)
}

// Suffix is the unit as it follows a number.
func (s Scale) Suffix() string {
	if s.Unit == "%" || s.Unit == "" {
		return s.Unit
	}
	return " " + s.Unit
}

// Quantity is a value with its unit.
func Quantity(v float64, unit string) string {
	if v == 1 && (unit == analysis.Instructions || unit == "routes") {
		return "1 " + strings.TrimSuffix(unit, "s")
	}
	s := ScaleFor(unit, v)
	return s.Number(v) + s.Suffix()
}

// Text is the figure's value with its unit, or else its status.
func (f *Figure) Text() string {
	switch {
	case f.Usable() && f.AtLeast:
		return "at least " + Quantity(*f.Value, f.Unit)
	case f.Usable() && !f.Rankable():
		return Quantity(*f.Value, f.Unit) + " at the generator's limit"
	case f.Usable():
		return Quantity(*f.Value, f.Unit)
	case f.Status == result.OK && f.Metric == "mitigation_cost" && f.SwitchedOff != nil && len(f.SwitchedOff) == 0:
		return "switched nothing off"
	case f.Status == result.OK:
		return "no figure"
	}
	return strings.ReplaceAll(string(f.Status), "not-", "not ")
}

// Join puts commas between the parts that are not empty.
func Join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), ", ")
}

// List joins words as a sentence does.
func List[S ~string](words []S) string {
	var list strings.Builder
	for i, word := range words {
		switch {
		case i == 0:
		case i == len(words)-1:
			list.WriteString(" and ")
		default:
			list.WriteString(", ")
		}
		list.WriteString(string(word))
	}
	return list.String()
}

// Count is a number of things.
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return English.Sprintf("%d %ss", n, thing)
}

// ShortChecksum keeps enough of a table's checksum to tell it from another.
func ShortChecksum(sum string) string {
	sum = sum[strings.Index(sum, ":")+1:]
	return sum[:min(len(sum), 8)]
}
