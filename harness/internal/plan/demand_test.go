package plan

import (
	"math"
	"strings"
	"testing"
)

func TestRatesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]Rate{
		"40G": {Bits: 40e9}, "10Gbps": {Bits: 10e9}, "2.5 Gbit/s": {Bits: 2.5e9}, "100gb/s": {Bits: 100e9}, "100GbE": {Bits: 100e9},
		"500Mbps": {Bits: 500e6}, "1.6T": {Bits: 1.6e12}, ".5G": {Bits: .5e9},
		"14.88Mpps": {Frames: 14.88e6}, "14,880,952 pps": {Frames: 14880952}, "200kpps": {Frames: 200e3}, "1e6pps": {Frames: 1e6},
		"50%": {LineShare: 0.5},
	} {
		got, err := ParseRate(text)
		if err != nil || math.Abs(got.Bits-want.Bits)+math.Abs(got.Frames-want.Frames) > 1e-3 || got.LineShare != want.LineShare {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "fast", "100M", "40", "0G", "-1G", "1,3G", "5GB/s", "5GBps", "101%", "1k%", "G", "NaN", "1e999G", "10G10"} {
		if got, err := ParseRate(text); err == nil || !strings.Contains(err.Error(), "as in 10Gbps") {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestSizesAndShares(t *testing.T) {
	share := func(s string) (float64, error) { return ParseShare(s, 100) }
	for _, tt := range []struct {
		parse func(string) (float64, error)
		good  map[string]float64
		bad   []string
	}{
		{ParseRoutes, map[string]float64{"1.3M": 1.3e6, "950k": 950e3, "1,042,325": 1042325, "20_000": 20e3}, []string{"1.3", "1,3M", "0", "many", "5G", "3%"}},
		{ParseFrameSize, map[string]float64{"64": 64, "1518B": 1518, "9k": 9000, "512 bytes": 512, "IMIX": 4246.0 / 12}, []string{"63", "1M", "mix", "64%"}},
		{share, map[string]float64{"30%": 0.3, "0": 0, "12.5 %": 0.125, "100%": 1}, []string{"0.3", "30", "101%", "-5%", "%", ""}},
	} {
		for text, want := range tt.good {
			if got, err := tt.parse(text); err != nil || got != want {
				t.Errorf("%s: got %v, %v", text, got, err)
			}
		}
		for _, text := range tt.bad {
			if got, err := tt.parse(text); err == nil || !strings.Contains(err.Error(), "as in") {
				t.Errorf("%q: got %v, %v", text, got, err)
			}
		}
	}
}
