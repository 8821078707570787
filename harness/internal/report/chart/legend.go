package chart

import (
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const sampleWidth vg.Length = 24

// A legend flows below a plot. That of gonum/plot would cover the data.
type legend struct {
	entries []entry
	next    vg.Point // from its top left corner, downwards
}

type entry struct {
	at     vg.Point
	lines  []string
	sample func(draw.Canvas, vg.Point)
}

var legendStyle = style(8.5, ink)

func (l *legend) add(label string, sample func(draw.Canvas, vg.Point)) {
	const room, gap = width - 2*margin, 14
	lines := wrap(label, legendStyle, room-sampleWidth-gap)
	if len(lines) == 0 {
		return
	}
	needs := sampleWidth + legendStyle.Width(lines[0]) + gap
	if l.next.X > 0 && (l.next.X+needs > room || len(lines) > 1) {
		l.next = vg.Point{Y: l.next.Y + lineHeight}
	}
	l.entries = append(l.entries, entry{l.next, lines, sample})
	l.next.X += needs
	if len(lines) > 1 {
		l.next = vg.Point{X: room, Y: l.next.Y + lineHeight*vg.Length(len(lines)-1)}
	}
}

func (l *legend) height() vg.Length {
	if l.entries == nil {
		return 0
	}
	return l.next.Y + lineHeight + 4
}

// draw fills the foot of the canvas.
func (l *legend) draw(c draw.Canvas) {
	for _, e := range l.entries {
		at := vg.Point{X: c.Min.X + e.at.X, Y: c.Min.Y + l.next.Y - e.at.Y}
		e.sample(c, at.Add(vg.Point{X: sampleWidth / 2, Y: 4.5}))
		for _, line := range e.lines {
			c.FillText(legendStyle, at.Add(vg.Point{X: sampleWidth + 4}), line)
			at.Y -= lineHeight
		}
	}
}
