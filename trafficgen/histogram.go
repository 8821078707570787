package trafficgen

import "github.com/fwdbench/fwdbench/internal/histogram"

// A Histogram is a distribution of latencies in nanoseconds, exact to 0.1%, with the
// methods Count, Quantile, DelayVariation, Buckets and Merge. The zero value is empty,
// and copies are independent. In JSON and gob it is HdrHistogram's compressed V2
// encoding, which that project's tools read.
type Histogram = histogram.Histogram

// A Bucket has the Count of the samples from Low to High nanoseconds, both included.
type Bucket = histogram.Bucket

// NewHistogram returns the distribution of samples, leaving out negative ones.
func NewHistogram(samples ...int64) Histogram { return histogram.New(samples...) }
