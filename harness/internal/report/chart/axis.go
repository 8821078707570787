package chart

import (
	"image/color"
	"math"
	"slices"

	"golang.org/x/text/number"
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
	axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = labelStyle.Font, ink
	axis.Tick.Label.Font, axis.Tick.Label.Color = style(8, muted).Font, muted
	axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding, axis.Label.Padding = muted, color.Transparent, 4, 0, 3

	ticks := slices.Clone(a.Ticks)
	switch log := a.Log && low > 0; {
	case log && ticks != nil:
		axis.Scale, axis.Min, axis.Max = plot.LogScale{}, low/1.1, high*1.1
	case log:
		ticks = logTicks(low, high)
		axis.Scale, axis.Min, axis.Max = plot.LogScale{}, ticks[0].Value, ticks[len(ticks)-1].Value
		axis.Label.Text += ", log scale"
	default:
		axis.Min, axis.Max = 1.05*min(low, 0), 1.05*max(high, 0)
		if axis.Min == axis.Max {
			axis.Max = 1
		}
		ticks = slices.DeleteFunc(plot.DefaultTicks{}.Ticks(axis.Min, axis.Max), plot.Tick.IsMinor)
	}
	if a.Ticks == nil {
		for i, t := range ticks {
			ticks[i].Label = figure.English.Sprint(number.Decimal(t.Value/scale.Factor, number.MaxFractionDigits(9)))
		}
	}
	axis.Tick.Marker = plot.ConstantTicks(slices.DeleteFunc(ticks, func(t plot.Tick) bool { return t.Value < axis.Min || t.Value > axis.Max }))
}

// logTicks returns powers of ten that enclose low and high, with 2 and 5 between if
// there is room. [plot.LogTicks] would label nothing within a decade.
func logTicks(low, high float64) (ticks []plot.Tick) {
	multiples := []float64{1, 2, 5}
	if high/low > 500 {
		multiples = multiples[:1]
	}
	for exponent := math.Floor(math.Log10(low)) - 1; ; exponent++ {
		for _, multiple := range multiples {
			v := multiple * math.Pow(10, exponent)
			if v <= low {
				ticks = ticks[:0]
			}
			if ticks = append(ticks, plot.Tick{Value: v}); v >= high && len(ticks) > 1 {
				return ticks
			}
		}
	}
}
