package quantity

import (
	"math"
	"strings"
	"testing"
)

func TestCounts(t *testing.T) {
	for text, want := range map[string]uint64{
		"0": 0, "010": 10, " +7 ": 7, "50k": 50_000, "50K": 50_000, "1.9M": 1_900_000, "4.35 M": 4_350_000, "10G": 1e10,
		"65,536": 65_536, "20_000": 20_000, "1e6": 1e6, "1e+06": 1e6, "9007199254740993": 1<<53 + 1, "18446744073709551615": math.MaxUint64,
	} {
		if got, err := Count(text); got != want || err != nil {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "k", "-1", "2.5", "50.000", "1,3M", "0,100", "1.2345k", "64Ki", "5%", "0x10", "1/2", "1e99", "1e999999999", "18446744073709551616"} {
		if got, err := Count(text); err == nil {
			t.Errorf("%q: got %d", text, got)
		}
	}
}

func TestFrameRates(t *testing.T) {
	for text, want := range map[string]float64{"0": 0, "0.5": 0.5, "50k": 50e3, "1.9M": 1.9e6, "14.88 Mpps": 14.88e6, "1Gpps": 1e9} {
		if got, err := FrameRate(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{"10G": "14880952", "100Mbps": "bits a second", "50%": "as in", "NaN": "as in", "5MB/s": "as in"} {
		if got, err := FrameRate(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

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
