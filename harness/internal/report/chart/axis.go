package chart

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
)

// An Axis says what values mean. A linear one always shows zero.
type Axis struct {
	Label, Unit string
	Log         bool        // falls back to linear if a value is not positive
	Ticks       []plot.Tick // by default round numbers
}

func (a Axis) apply(axis *plot.Axis, values []float64) {
	low, high := slices.Min(values), slices.Max(values)
	scale := figure.ScaleFor(a.Unit, max(high, -low))
	axis.Label.Text = a.Label
	if scale.Unit != "" {
		axis.Label.Text += " (" + scale.Unit + ")"
	}
	axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = style(8.5, ink).Font, ink
	axis.Tick.Label.Font, axis.Tick.Label.Color = style(8, muted).Font, muted
	axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding, axis.Label.Padding = muted, color.Transparent, 4, 0, 3

	var marks []float64
	if a.Log && low > 0 {
		axis.Scale, marks = plot.LogScale{}, logMarks(low, high)
		axis.Min, axis.Max = marks[0], marks[len(marks)-1]
		if a.Ticks != nil {
			axis.Min, axis.Max = low/1.1, high*1.1
		} else {
			axis.Label.Text += ", log scale"
		}
	} else {
		marks = linearMarks(min(low, 0), max(high, 0))
		axis.Min, axis.Max = marks[0], marks[len(marks)-1]
	}
	ticks := slices.DeleteFunc(slices.Clone(a.Ticks), func(t plot.Tick) bool { return t.Value < axis.Min || t.Value > axis.Max })
	if a.Ticks == nil {
		for _, v := range marks {
			ticks = append(ticks, plot.Tick{Value: v, Label: figure.English.Sprint(roundly(v / scale.Factor))})
		}
	}
	axis.Tick.Marker = plot.ConstantTicks(ticks)
}

// roundly prints a tick without the arithmetic's noise, and without an exponent.
func roundly(v float64) any {
	if math.Abs(v) >= 100 {
		return int64(math.Round(v))
	}
	return math.Round(v*1e9) / 1e9
}

// linearMarks returns round numbers that enclose low and high, some six of them.
func linearMarks(low, high float64) (marks []float64) {
	if high == low {
		high++
	}
	decade := math.Pow(10, math.Floor(math.Log10((high-low)/6)))
	step := decade
	for _, multiple := range []float64{1, 2, 5, 10} {
		if step = multiple * decade; (high-low)/step <= 6 {
			break
		}
	}
	for i := math.Floor(low / step); i <= math.Ceil(high/step); i++ {
		marks = append(marks, i*step+0)
	}
	return marks
}

// logMarks returns powers of ten that enclose low and high, with 2 and 5 between if there is room.
func logMarks(low, high float64) (marks []float64) {
	multiples := []float64{1, 2, 5}
	if high/low > 500 {
		multiples = multiples[:1]
	}
	for exponent := math.Floor(math.Log10(low)) - 1; ; exponent++ {
		for _, multiple := range multiples {
			v := multiple * math.Pow(10, exponent)
			if v <= low {
				marks = marks[:0]
			}
			if marks = append(marks, v); v >= high && len(marks) > 1 {
				return marks
			}
		}
	}
}
