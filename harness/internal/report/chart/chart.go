// Package chart draws plots as SVG. Each carries its own title, legend and
// warning, so that it still says what it shows when it is saved alone.
package chart

import (
	"bytes"
	"fmt"
	"image/color"
	"strings"
	"unicode"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Lengths are in points. A chart is as wide as the text of an A4 page.
const (
	width      vg.Length = 510
	margin     vg.Length = 3
	lineHeight vg.Length = 12
)

var (
	ink   = color.RGBA{0x1b, 0x1f, 0x24, 0xff}
	muted = color.RGBA{0x55, 0x5e, 0x68, 0xff}
	grid  = color.RGBA{0xe1, 0xe5, 0xea, 0xff}
	amber = color.RGBA{0xfd, 0xf0, 0xd0, 0xff}
)

// A Heading stands above a chart.
type Heading struct {
	Title, Subtitle string
	Stamp           string // a warning across the top, such as that the figures are emulated
}

// A Point is a value with its interval.
type Point struct {
	X, Y      float64
	Low, High *float64 // of Y
	AtLeast   bool     // Y is only a lower bound
}

// span returns the values that the axis must hold.
func (p Point) span() []float64 {
	if p.Low == nil || p.High == nil {
		return []float64{p.Y}
	}
	return []float64{p.Y, *p.Low, *p.High}
}

func style(size vg.Length, c color.Color) text.Style {
	return text.Style{Color: c, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

var labelStyle = style(8.5, ink)

func bold(s text.Style) text.Style {
	s.Font.Weight = xfont.WeightBold
	return s
}

// render gives body a canvas of that height below the heading.
func render(h Heading, height vg.Length, body func(draw.Canvas)) []byte {
	title, small := bold(style(10.5, ink)), style(8.5, muted)
	subtitle := wrap(h.Subtitle, small, width-2*margin)
	top := lineHeight*vg.Length(1+len(subtitle)) + 8
	if h.Stamp != "" {
		top += lineHeight + 6
	}
	svg := &canvas{Canvas: vgsvg.New(width, height+top+2*margin)}
	page := draw.New(svg)
	page.FillPolygon(color.White, corners(page.Rectangle))
	c := draw.Crop(page, margin, -margin, margin, -margin)

	at := vg.Point{X: c.Min.X, Y: c.Max.Y - lineHeight + 2}
	c.FillText(title, at, printable(h.Title))
	for _, line := range subtitle {
		at.Y -= lineHeight
		c.FillText(small, at, line)
	}
	if h.Stamp != "" {
		at.Y -= lineHeight + 6
		c.FillPolygon(amber, corners(vg.Rectangle{Min: vg.Point{X: c.Min.X, Y: at.Y - 2}, Max: vg.Point{X: c.Max.X, Y: at.Y + lineHeight}}))
		c.FillText(bold(labelStyle), vg.Point{X: at.X + 4, Y: at.Y + 1}, h.Stamp)
	}
	body(draw.Crop(c, 0, 0, 0, -top))
	return svg.svg()
}

func corners(r vg.Rectangle) []vg.Point {
	return []vg.Point{r.Min, {X: r.Max.X, Y: r.Min.Y}, r.Max, {X: r.Min.X, Y: r.Max.Y}}
}

// printable drops what XML cannot hold. The canvas escapes the rest.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, s)
}

// wrap breaks a text into lines of at most that width, inside a word if it must.
func wrap(s string, st text.Style, limit vg.Length) (lines []string) {
	for rest := []rune(printable(s)); len(rest) > 0; {
		end := len(rest)
		for end > 1 && st.Width(string(rest[:end])) > limit {
			if space := strings.LastIndex(string(rest[:end]), " "); space > 0 {
				end = len([]rune(string(rest[:end])[:space]))
			} else {
				end = end * 9 / 10
			}
		}
		lines, rest = append(lines, strings.TrimSpace(string(rest[:end]))), rest[end:]
	}
	return lines
}

// A canvas writes SVG that keeps its layout where the reader has other fonts.
type canvas struct {
	*vgsvg.Canvas
	widths []vg.Length // of each text, in order
}

// FillString implements [vg.Canvas].
func (c *canvas) FillString(face font.Face, at vg.Point, text string) {
	c.widths = append(c.widths, face.Width(text))
	c.Canvas.FillString(face, at, text)
}

// svg returns an element that can stand in a page as well as in a file of its own.
func (c *canvas) svg() []byte {
	var raw bytes.Buffer
	_, _ = c.WriteTo(&raw)                                  // a buffer does not fail
	_, element, _ := bytes.Cut(raw.Bytes(), []byte("<svg")) // drops the XML declaration
	element = bytes.ReplaceAll(element, []byte("font-family:Liberation Sans"), []byte("font-family:Liberation Sans,Arial,sans-serif"))

	parts := bytes.Split(element, []byte("<text ")) // a user's "<" is escaped
	out := append([]byte("<svg"), parts[0]...)
	for i, part := range parts[1:] {
		out = fmt.Appendf(out, `<text textLength="%.1f" lengthAdjust="spacingAndGlyphs" %s`, c.widths[i], part)
	}
	return out
}
