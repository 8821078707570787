package chart

import (
	"bytes"
	"fmt"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgsvg"
)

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
