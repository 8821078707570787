package quantity

import (
	"fmt"
	"strings"
)

// A Rate has one of its fields set.
type Rate struct {
	Bits      float64 `json:"bps,omitempty"` // on the wire, as a port's speed is
	Frames    float64 `json:"pps,omitempty"`
	LineShare float64 `json:"line_share,omitempty"`
}

// ParseRate reads bits, frames or a share of the line rate. Without a unit only G
// and T are taken, for bits: 100M might be either.
func ParseRate(s string) (Rate, error) {
	if q, ok := Split(s); ok {
		if r := q.rate(); r != (Rate{}) {
			return r, nil
		}
	}
	return Rate{}, fmt.Errorf("%q is not a rate; give bits, frames or a share of the line, as in 10Gbps, 14.88Mpps or 50%%", s)
}

// ParseRateOfFrames is ParseRate where frames are the usual unit, so that 50k needs none.
func ParseRateOfFrames(s string) (Rate, error) {
	if q, ok := Split(s); ok && q.Unit == "" && q.Prefix != "g" && q.Prefix != "t" {
		return Rate{Frames: q.Value()}, nil
	}
	return ParseRate(s)
}

// FrameRate is ParseRateOfFrames where no one frame size could turn bits into frames.
func FrameRate(s string) (float64, error) {
	r, err := ParseRateOfFrames(s)
	switch {
	case r.Bits > 0:
		return 0, fmt.Errorf("%q is bits a second, and this takes frames a second; with frames of 64 bytes that is %.0f", s, r.FramesOf(64, 0))
	case err != nil || r.LineShare > 0:
		return 0, fmt.Errorf("%q is not a rate of frames; give one as in 2500, 50k or 14.88Mpps", s)
	}
	return r.Frames, nil
}

// FramesOf returns the frames a second, if they have that many bytes with the FCS
// and the line has that many bits a second.
func (r Rate) FramesOf(size, line float64) float64 {
	const preambleAndGap = 20
	return r.Frames + (r.Bits+r.LineShare*line)/(8*(size+preambleAndGap))
}

// rate is zero unless the unit, or else the prefix, says which kind it is.
func (q Quantity) rate() Rate {
	value, unit := q.Value(), strings.ToLower(q.Unit)
	bytes := strings.HasPrefix(q.Unit, "B") && !strings.HasPrefix(unit, "bit") && q.Unit != "BPS"
	if value > 1e15 || bytes {
		return Rate{}
	}
	switch unit {
	case "b", "bps", "b/s", "bit", "bits", "bit/s", "bits/s", "be":
		return Rate{Bits: value}
	case "pps", "p/s", "fps":
		return Rate{Frames: value}
	case "%":
		if q.Prefix == "" && value <= 100 {
			return Rate{LineShare: value / 100}
		}
	case "":
		if q.Prefix == "g" || q.Prefix == "t" {
			return Rate{Bits: value}
		}
	}
	return Rate{}
}
