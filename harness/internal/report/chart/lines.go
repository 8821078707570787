package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// MaxSeries is how many lines can be told apart.
const MaxSeries = len(pens)

// A Series is one line, with its points in the order of X.
type Series struct {
	Label     string
	Points    []Point
	Reference bool // no measurement, but a limit such as the line rate
}

// A pen differs from the others in dashes and marks too, for readers without
// colour vision and for printers without colour. The colours are Okabe and Ito's.
type pen struct {
	color  color.Color
	dashes []vg.Length
	mark   draw.GlyphDrawer
}

var pens = [...]pen{
	{color.RGBA{0x00, 0x72, 0xb2, 0xff}, nil, draw.CircleGlyph{}},
	{color.RGBA{0xd5, 0x5e, 0x00, 0xff}, []vg.Length{5, 2}, draw.BoxGlyph{}},
	{color.RGBA{0x00, 0x9e, 0x73, 0xff}, []vg.Length{1.5, 1.5}, draw.PyramidGlyph{}},
	{color.RGBA{0x00, 0x00, 0x00, 0xff}, []vg.Length{6, 2, 1.5, 2}, draw.CrossGlyph{}},
	{color.RGBA{0xcc, 0x79, 0xa7, 0xff}, nil, draw.SquareGlyph{}},
	{color.RGBA{0xe6, 0x9f, 0x00, 0xff}, []vg.Length{5, 2}, draw.RingGlyph{}},
	{color.RGBA{0x56, 0xb4, 0xe9, 0xff}, []vg.Length{1.5, 1.5}, draw.TriangleGlyph{}},
	{color.RGBA{0x66, 0x66, 0x66, 0xff}, []vg.Length{6, 2, 1.5, 2}, draw.PlusGlyph{}},
}

var referencePen = pen{color: color.RGBA{0xa0, 0xa8, 0xb0, 0xff}}

func (p pen) line() draw.LineStyle {
	return draw.LineStyle{Color: p.color, Width: 1.3, Dashes: p.dashes}
}

func (p pen) drawMark(c draw.Canvas, at vg.Point) {
	c.DrawGlyphNoClip(draw.GlyphStyle{Color: p.color, Radius: 2.6, Shape: p.mark}, at)
}

// drawArrow points up from a lower bound.
func (p pen) drawArrow(c draw.Canvas, at vg.Point) {
	tip := at.Add(vg.Point{Y: 11})
	c.StrokeLines(draw.LineStyle{Color: p.color, Width: 1}, []vg.Point{at, tip},
		[]vg.Point{tip.Add(vg.Point{X: -2.5, Y: -4}), tip, tip.Add(vg.Point{X: 2.5, Y: -4})})
}

// Lines draws the series, which must hold a point, above their legend.
func Lines(h Heading, x, y Axis, series []Series) []byte {
	const plotHeight = 152
	p, lines := plot.New(), &lines{}
	var xs, ys []float64
	var key legend
	bounded, measured := false, 0
	for _, s := range series {
		pen := referencePen
		if !s.Reference {
			pen, measured = pens[measured%len(pens)], measured+1
		}
		lines.series, lines.pens = append(lines.series, s), append(lines.pens, pen)
		key.add(s.Label, pen.drawSample)
		for _, pt := range s.Points {
			xs, ys, bounded = append(xs, pt.X), append(ys, pt.Y), bounded || pt.AtLeast
			if pt.Low != nil && pt.High != nil {
				ys = append(ys, *pt.Low, *pt.High)
			}
		}
	}
	if bounded {
		key.add("at least: the generator's limit, not the router's", func(c draw.Canvas, at vg.Point) {
			pen{color: ink}.drawArrow(c, at.Add(vg.Point{Y: -5}))
		})
	}
	rules := plotter.NewGrid()
	rules.Vertical.Color, rules.Horizontal.Color = grid, grid
	p.Add(rules, lines)
	x.apply(&p.X, xs)
	y.apply(&p.Y, ys)
	// gonum/plot would make room for this label at the middle value, which on a log axis is near the top.
	label, upright := p.Y.Label.Text, p.Y.Label.TextStyle
	p.Y.Label.Text, upright.Rotation, upright.XAlign, upright.YAlign = "", math.Pi/2, text.XCenter, text.YTop
	return render(h, plotHeight+key.height(), func(c draw.Canvas) {
		area := draw.Crop(c, lineHeight+2, -margin, key.height(), 0)
		p.Draw(area)
		c.FillText(upright, vg.Point{X: c.Min.X, Y: area.Center().Y + lineHeight}, label)
		key.draw(c)
	})
}

func (p pen) drawSample(c draw.Canvas, at vg.Point) {
	c.StrokeLine2(p.line(), at.X-sampleWidth/2, at.Y, at.X+sampleWidth/2, at.Y)
	p.drawMark(c, at)
}

type lines struct {
	series []Series
	pens   []pen
}

// Plot implements [plot.Plotter]. No line leads to a lower bound, whose true place is unknown.
func (l *lines) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	for i, s := range l.series {
		pen := l.pens[i]
		var path []vg.Point
		for _, pt := range s.Points {
			at := vg.Point{X: x(pt.X), Y: y(pt.Y)}
			pen.drawMark(c, at)
			if pt.AtLeast {
				pen.drawArrow(c, at)
				c.StrokeLines(pen.line(), path)
				path = nil
				continue
			}
			path = append(path, at)
			if pt.Low != nil && pt.High != nil {
				c.StrokeLine2(draw.LineStyle{Color: pen.color, Width: 0.7}, at.X, y(*pt.Low), at.X, y(*pt.High))
			}
		}
		c.StrokeLines(pen.line(), path)
	}
}
