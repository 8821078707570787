package chart

import (
	"image/color"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Bar is a value between its name and its text. Without a Point, the text says why there is none.
type Bar struct {
	Label, Text string
	*Point           // whose Y is the bar's length
	Reference   bool // no measurement, but a limit such as the line rate
}

var barColor = color.RGBA{0x7f, 0xb2, 0xd6, 0xff}

// Bars draws horizontal bars, the first at the top.
func Bars(h Heading, axis Axis, all []Bar) []byte {
	const axisHeight, gap = 30, 6
	var labels []string
	var textWidth vg.Length
	values, pitch := []float64{0}, vg.Length(15)
	for _, bar := range all {
		label := strings.Join(wrap(bar.Label, labelStyle, width*0.55), "\n")
		labels, pitch = append(labels, label), max(pitch, labelStyle.Height(label)+4)
		if bar.Point != nil {
			values, textWidth = append(values, bar.span()...), max(textWidth, labelStyle.Width(bar.Text))
		}
	}
	p, rules := plot.New(), plotter.NewGrid()
	rules.Vertical.Color, rules.Horizontal.Color = grid, nil
	p.Add(rules, bars(all))
	p.Y.Tick.Label.Font, p.Y.Tick.Label.Color = labelStyle.Font, ink
	p.Y.Min, p.Y.Max, p.Y.Scale = -0.5, float64(len(all))-0.5, plot.InvertedScale{Normalizer: plot.LinearScale{}}
	p.NominalY(labels...)
	axis.apply(&p.X, values)
	return render(h, pitch*vg.Length(len(all))+axisHeight, func(c draw.Canvas) { p.Draw(draw.Crop(c, 0, -textWidth-gap, 0, 0)) })
}

type bars []Bar

// Plot implements [plot.Plotter]. A lower bound is an outline that is open at its end.
func (all bars) Plot(c draw.Canvas, p *plot.Plot) {
	const half = 4.5
	x, row := p.Transforms(&c)
	textStyle := labelStyle
	textStyle.YAlign = text.YCenter
	for i, bar := range all {
		y, end := row(float64(i)), x(0)
		if bar.Point != nil {
			box := corners(vg.Rectangle{Min: vg.Point{X: x(0), Y: y - half}, Max: vg.Point{X: x(bar.Y), Y: y + half}})
			switch end = max(end, x(bar.Y)); {
			case bar.AtLeast:
				c.StrokeLines(draw.LineStyle{Color: ink, Width: 0.7, Dashes: []vg.Length{2, 2}}, []vg.Point{box[1], box[0], box[3], box[2]})
			case bar.Reference:
				c.FillPolygon(grid, box)
			default:
				c.FillPolygon(barColor, box)
			}
			if bar.Low != nil && bar.High != nil && !bar.AtLeast {
				low, high := x(*bar.Low), x(*bar.High)
				c.StrokeLines(draw.LineStyle{Color: ink, Width: 0.7}, []vg.Point{{X: low, Y: y}, {X: high, Y: y}},
					[]vg.Point{{X: low, Y: y - 2}, {X: low, Y: y + 2}}, []vg.Point{{X: high, Y: y - 2}, {X: high, Y: y + 2}})
				end = max(end, high)
			}
		}
		c.FillText(textStyle, vg.Point{X: end + 4, Y: y}, printable(bar.Text))
	}
}
