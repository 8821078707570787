// Package histogram holds an HdrHistogram in little more memory than it takes on
// disk. The library keeps a counter for every bucket, which is some 50 KB for a
// trial's latencies, and a run may have a hundred thousand trials.
package histogram

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// Three digits resolve 1 ns up to 2 µs, 2 ns up to 4 µs, and so on.
const (
	significantDigits = 3
	bucketsPerOctave  = 1024
)

// A Histogram is a distribution of latencies in nanoseconds, exact to 0.1%.
// The zero value is empty, and copies are independent. In JSON and gob it is
// HdrHistogram's compressed V2 encoding.
type Histogram struct {
	counts  []byte // as in the V2 encoding: a varint for each bucket, or a negative one for so many empty ones
	total   int64
	highest int64 // trackable value
}

// New returns the distribution of samples, leaving out negative ones.
func New(samples ...int64) Histogram {
	if len(samples) == 0 || slices.Max(samples) < 0 {
		return Histogram{}
	}
	h := sizedFor(slices.Max(samples))
	for _, s := range samples {
		_ = h.RecordValue(s) // refuses only the negative
	}
	return pack(h)
}

func sizedFor(highest int64) *hdr.Histogram { return hdr.New(1, max(highest, 2), significantDigits) }

func pack(h *hdr.Histogram) Histogram {
	var counts []byte
	var empty int64
	for _, n := range h.Export().Counts {
		if n == 0 {
			empty++
			continue
		}
		if empty > 0 {
			counts = binary.AppendVarint(counts, -empty)
		}
		counts, empty = binary.AppendVarint(counts, n), 0
	}
	return Histogram{counts: slices.Clone(counts), total: h.TotalCount(), highest: h.HighestTrackableValue()}
}

func unpack(highest int64, parts ...Histogram) *hdr.Histogram {
	h := sizedFor(highest)
	for _, part := range parts {
		for b := range part.Buckets() {
			_ = h.RecordValues(b.Low, b.Count) // it is sized for them
		}
	}
	return h
}

// A Bucket counts the samples from Low to High nanoseconds, both included.
type Bucket struct {
	Low, High, Count int64
}

// Buckets yields the buckets that hold samples, lowest first.
func (h Histogram) Buckets() iter.Seq[Bucket] {
	return func(yield func(Bucket) bool) {
		for rest, index := h.counts, int64(0); len(rest) > 0; {
			n, size := binary.Varint(rest)
			if rest = rest[size:]; n < 0 {
				index -= n
				continue
			}
			b := bucketAt(index)
			if b.Count, index = n, index+1; n > 0 && !yield(b) {
				return
			}
		}
	}
}

func bucketAt(index int64) Bucket {
	shift := max(index/bucketsPerOctave-1, 0)
	low := (index - shift*bucketsPerOctave) << shift
	return Bucket{Low: low, High: low + 1<<shift - 1}
}

// Merge adds the samples of other to h.
func (h *Histogram) Merge(other Histogram) {
	switch {
	case h.total == 0:
		*h = other
	case other.total > 0:
		*h = pack(unpack(max(h.highest, other.highest), *h, other))
	}
}

// Count returns the number of samples.
func (h Histogram) Count() int64 { return h.total }

// Quantile returns the latency that the share q of the samples does not exceed;
// 0 gives the minimum and 1 the maximum.
//
// It reports false when the samples are too few to enclose the true quantile with
// 95% confidence. The median needs 6, p90 36, p99 368 and p99.9 3,688.
func (h Histogram) Quantile(q float64) (ns int64, ok bool) {
	switch {
	case h.total == 0 || !(q >= 0 && q <= 1):
		return 0, false
	case q == 0:
		return h.bucketOf(1).Low, true
	case q == 1:
		return h.bucketOf(h.total).High, true
	}
	if allOnOneSide := math.Pow(max(q, 1-q), float64(h.total)); allOnOneSide > 0.025 {
		return 0, false
	}
	percent := 100 * q // the library ranks by it, and a tie must round as it does there
	return h.bucketOf(int64(percent/100*float64(h.total) + 0.5)).High, true
}

// bucketOf finds the sample of that rank, from 1.
func (h Histogram) bucketOf(rank int64) (b Bucket) {
	for b = range h.Buckets() {
		if rank -= b.Count; rank <= 0 {
			break
		}
	}
	return b
}

// DelayVariation returns p99.9 minus the minimum, as RFC 8219 defines it.
func (h Histogram) DelayVariation() (ns int64, ok bool) {
	high, ok := h.Quantile(0.999)
	if !ok {
		return 0, false
	}
	return high - h.bucketOf(1).Low, true
}
