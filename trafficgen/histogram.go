package trafficgen

import (
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"slices"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// Three digits resolve 1 ns up to 2 µs, 2 ns up to 4 µs, and so on.
const significantDigits = 3

// A Histogram is a distribution of latencies in nanoseconds, exact to 0.1%.
// The zero value is empty, and copies are independent. In JSON and gob it is
// HdrHistogram's compressed V2 encoding, which that project's tools read.
type Histogram struct {
	hdr *hdr.Histogram // nil when empty; never changed once set
}

// NewHistogram returns the distribution of samples, leaving out negative ones.
func NewHistogram(samples ...int64) Histogram {
	if len(samples) == 0 || slices.Max(samples) < 0 {
		return Histogram{}
	}
	h := sizedFor(slices.Max(samples))
	for _, s := range samples {
		_ = h.RecordValue(s) // refuses only the negative
	}
	return Histogram{h}
}

func sizedFor(highest int64) *hdr.Histogram { return hdr.New(1, max(highest, 2), significantDigits) }

// Merge adds the samples of other to h.
func (h *Histogram) Merge(other Histogram) {
	switch {
	case h.hdr == nil:
		*h = other
	case other.hdr != nil:
		both := sizedFor(max(h.hdr.Max(), other.hdr.Max()))
		both.Merge(h.hdr)
		both.Merge(other.hdr)
		h.hdr = both
	}
}

// Count returns the number of samples.
func (h Histogram) Count() int64 {
	if h.hdr == nil {
		return 0
	}
	return h.hdr.TotalCount()
}

// Quantile returns the latency that the share q of the samples does not exceed;
// 0 gives the minimum and 1 the maximum.
//
// It reports false when the samples are too few to enclose the true quantile with
// 95% confidence. The median needs 6, p90 36, p99 368 and p99.9 3,688.
func (h Histogram) Quantile(q float64) (ns int64, ok bool) {
	switch {
	case h.Count() == 0 || !(q >= 0 && q <= 1):
		return 0, false
	case q == 0:
		return h.hdr.Min(), true
	case q == 1:
		return h.hdr.Max(), true
	}
	if allOnOneSide := math.Pow(max(q, 1-q), float64(h.Count())); allOnOneSide > 0.025 {
		return 0, false
	}
	return h.hdr.ValueAtPercentile(100 * q), true
}

// DelayVariation returns p99.9 minus the minimum, as RFC 8219 defines it.
func (h Histogram) DelayVariation() (ns int64, ok bool) {
	high, ok := h.Quantile(0.999)
	if !ok {
		return 0, false
	}
	return high - h.hdr.Min(), true
}

// A Bucket counts the samples from Low to High nanoseconds, both included.
type Bucket struct {
	Low, High, Count int64
}

// Buckets yields the buckets that hold samples, lowest first.
func (h Histogram) Buckets() iter.Seq[Bucket] {
	return func(yield func(Bucket) bool) {
		if h.hdr == nil {
			return
		}
		for _, bar := range h.hdr.Distribution() {
			if bar.Count != 0 && !yield(Bucket{Low: bar.From, High: bar.To, Count: bar.Count}) {
				return
			}
		}
	}
}

// MarshalText implements [encoding.TextMarshaler]. An empty histogram is an empty text.
func (h Histogram) MarshalText() ([]byte, error) {
	if h.hdr == nil {
		return nil, nil
	}
	return h.hdr.Encode(hdr.V2CompressedEncodingCookieBase)
}

// MarshalJSON implements [json.Marshaler]. An empty histogram is null.
func (h Histogram) MarshalJSON() ([]byte, error) {
	text, err := h.MarshalText()
	if len(text) == 0 {
		return []byte("null"), err
	}
	return json.Marshal(string(text))
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Histogram) UnmarshalText(text []byte) error {
	*h = Histogram{}
	if len(text) == 0 {
		return nil
	}
	decoded, err := hdr.Decode(text)
	if err != nil {
		return fmt.Errorf("decoding a histogram: %w", err)
	}
	h.hdr = decoded
	return nil
}

// GobEncode implements [encoding/gob.GobEncoder].
func (h Histogram) GobEncode() ([]byte, error) { return h.MarshalText() }

// GobDecode implements [encoding/gob.GobDecoder].
func (h *Histogram) GobDecode(data []byte) error { return h.UnmarshalText(data) }
