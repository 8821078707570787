package chart

import (
	"image/color"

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

// Bars draws one lying bar below the other.
func Bars(h Heading, axis Axis, all []Bar) []byte {
	const axisHeight, gap = 30, 6
	b := &bars{all: all, pitch: 15}
	values := []float64{0}
	var labelWidth, textWidth vg.Length
	for _, bar := range all {
		lines := wrap(bar.Label, legendStyle, width*0.55)
		b.labels, b.pitch = append(b.labels, lines), max(b.pitch, 10*vg.Length(len(lines))+4)
		for _, line := range lines {
			labelWidth = max(labelWidth, legendStyle.Width(line))
		}
		if bar.Point != nil {
			values, textWidth = append(values, bar.Y), max(textWidth, legendStyle.Width(bar.Text))
			if bar.Low != nil && bar.High != nil {
				values = append(values, *bar.Low, *bar.High)
			}
		}
	}
	p, rules := plot.New(), plotter.NewGrid()
	rules.Vertical.Color, rules.Horizontal.Color = grid, nil
	p.Add(rules, b)
	axis.apply(&p.X, values)
	p.HideY()
	p.Y.Padding = 0
	return render(h, b.pitch*vg.Length(len(all))+axisHeight, func(c draw.Canvas) {
		b.labelsEnd = c.Min.X + labelWidth
		p.Draw(draw.Crop(c, labelWidth+gap, -textWidth-gap, 0, 0))
	})
}

type bars struct {
	all       []Bar
	labels    [][]string
	pitch     vg.Length
	labelsEnd vg.Length
}

// Plot implements [plot.Plotter]. A lower bound is an outline that is open at its end.
func (b *bars) Plot(c draw.Canvas, p *plot.Plot) {
	const half = 4.5
	x, _ := p.Transforms(&c)
	labelStyle, textStyle := legendStyle, legendStyle
	labelStyle.XAlign, labelStyle.YAlign, textStyle.YAlign = text.XRight, text.YCenter, text.YCenter
	thin := draw.LineStyle{Color: ink, Width: 0.7}

	for i, bar := range b.all {
		y, end := c.Max.Y-b.pitch*(vg.Length(i)+0.5), x(0)
		for j, line := range b.labels[i] {
			c.FillText(labelStyle, vg.Point{X: b.labelsEnd, Y: y + 5*vg.Length(len(b.labels[i])-1-2*j)}, line)
		}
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
				c.StrokeLines(thin, []vg.Point{{X: low, Y: y}, {X: high, Y: y}},
					[]vg.Point{{X: low, Y: y - 2}, {X: low, Y: y + 2}}, []vg.Point{{X: high, Y: y - 2}, {X: high, Y: y + 2}})
				end = max(end, high)
			}
		}
		c.FillText(textStyle, vg.Point{X: end + 4, Y: y}, printable(bar.Text))
	}
}
