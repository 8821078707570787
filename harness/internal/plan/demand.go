package plan

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

const (
	// wireOverhead is the preamble and the gap that go with each frame, in bytes.
	wireOverhead = 20
	// imixMean is that of 64, 570 and 1518 bytes as 7:4:1.
	imixMean = (7*64 + 4*570 + 1518) / 12.0
)

// A Demand is what a router must carry today, and how that grows. Shares are from 0 to 1.
type Demand struct {
	Rate          Rate    `json:"rate"`
	FrameSize     float64 `json:"frame_size"` // the mean, with the FCS
	IPv6Share     float64 `json:"ipv6_share"` // of the frames
	Routes        float64 `json:"routes"`     // of both families; 0 if not given
	RouteGrowth   float64 `json:"route_growth"`
	TrafficGrowth float64 `json:"traffic_growth"`
	Headroom      float64 `json:"headroom"` // of the router's rate, that stays unused
	Years         int     `json:"years"`
}

// A Rate has one of its fields set.
type Rate struct {
	Bits      float64 `json:"bps,omitempty"` // on the wire, as a port's speed is
	Frames    float64 `json:"pps,omitempty"`
	LineShare float64 `json:"line_share,omitempty"`
}

// frames returns the frames a second of a year, on a line of so many bits a second.
func (d Demand) frames(year int, line float64) float64 {
	today := d.Rate.Frames + (d.Rate.Bits+d.Rate.LineShare*line)/(8*(d.FrameSize+wireOverhead))
	return today * math.Pow(1+d.TrafficGrowth, float64(year))
}

func (d Demand) routes(year int) float64 {
	return math.Round(d.Routes * math.Pow(1+d.RouteGrowth, float64(year)))
}

// shares leaves out a family that has no traffic.
func (d Demand) shares() (shares []familyShare) {
	for _, s := range []familyShare{{4, 1 - d.IPv6Share}, {6, d.IPv6Share}} {
		if s.share > 0 {
			shares = append(shares, s)
		}
	}
	return shares
}

type familyShare struct {
	family int
	share  float64
}

// A comma must have three digits after it, so that 1,3M is not read as 13M.
var quantityPattern = regexp.MustCompile(`^(\d{1,3}(?:[,_]\d{3})+|\d*)(\.\d+)?([eE]\d+)? *([kKmMgGtT]?) *(.*)$`)

// quantity splits a text such as "14.88 Mpps" into a number and its unit.
func quantity(s string) (value float64, prefixed bool, unit string, ok bool) {
	m := quantityPattern.FindStringSubmatch(strings.TrimSpace(s))
	if m == nil {
		return 0, false, "", false
	}
	value, err := strconv.ParseFloat(strings.NewReplacer(",", "", "_", "").Replace(m[1])+m[2]+m[3], 64)
	scale := map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}[strings.ToLower(m[4])]
	return value * scale, m[4] != "", m[5], err == nil
}

// ParseRate reads bits, frames or a share of the line rate. Without a unit only G
// and T are taken, for bits: 100M might be either.
func ParseRate(s string) (Rate, error) {
	value, prefixed, unit, ok := quantity(s)
	bytes := strings.HasPrefix(unit, "B") && !strings.HasPrefix(strings.ToLower(unit), "bit") && unit != "BPS"
	if ok && value > 0 && value <= 1e15 && !bytes {
		switch strings.ToLower(unit) {
		case "b", "bps", "b/s", "bit", "bits", "bit/s", "bits/s", "be":
			return Rate{Bits: value}, nil
		case "pps", "p/s", "fps":
			return Rate{Frames: value}, nil
		case "%":
			if !prefixed && value <= 100 {
				return Rate{LineShare: value / 100}, nil
			}
		case "":
			if strings.ContainsAny(s, "gGtT") {
				return Rate{Bits: value}, nil
			}
		}
	}
	return Rate{}, fmt.Errorf("%q is not a rate; give bits, frames or a share of the line, as in 10Gbps, 14.88Mpps or 50%%", s)
}

// ParseFrameSize returns the mean size of a frame.
func ParseFrameSize(s string) (float64, error) {
	if strings.EqualFold(strings.TrimSpace(s), "imix") {
		return imixMean, nil
	}
	value, _, unit, ok := quantity(s)
	if unit = strings.ToLower(unit); !ok || value < 64 || value > 16384 || unit != "" && unit != "b" && unit != "bytes" {
		return 0, fmt.Errorf("%q is not a frame size; give imix, or 64 to 16384 bytes, as in 1518", s)
	}
	return value, nil
}

// ParseRoutes reads the size of a table.
func ParseRoutes(s string) (float64, error) {
	value, _, unit, ok := quantity(s)
	if !ok || unit != "" || value < 1 || value > 1e9 || math.Abs(value-math.Round(value)) > 1e-3 {
		return 0, fmt.Errorf("%q is not a number of routes; give one as in 1.3M, 950k or 20000", s)
	}
	return math.Round(value), nil
}

// ParseShare reads up to most percent. It insists on the sign: 0.3 might be 30%.
func ParseShare(s string, most float64) (float64, error) {
	value, prefixed, unit, ok := quantity(s)
	if !ok || prefixed || value > most || unit != "%" && (unit != "" || value != 0) {
		return 0, fmt.Errorf("%q is not a percentage from 0%% to %v%%; give one as in 30%%", s, most)
	}
	return value / 100, nil
}
