package runtest

import (
	"fmt"
	"math/rand/v2"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/histogram"
)

// Large returns a run of 10,080 trials: 6 rounds of 1,680 cells, which is the most
// cells that so many trials can give an interval. Each holds a histogram with a long tail.
func Large() *Run {
	random := rand.New(rand.NewPCG(1, 1))
	histograms := make([]result.Histogram, 100)
	for i := range histograms {
		samples := make([]int64, 4096)
		for j := range samples {
			tail := random.ExpFloat64()
			samples[j] = int64(2000 + 10*i + int(400*tail*tail))
		}
		histograms[i] = histogram.New(samples...)
	}

	r := New("")
	r.Tables = nil
	for i := range 6 {
		r.Tables = append(r.Tables, result.Table{Name: fmt.Sprint("table-", i), IPv4: 10 << (3 * i)})
	}
	for device := range 10 {
		r.Boot(result.Boot{Device: fmt.Sprint("device-", device)})
		for _, table := range r.Tables {
			for _, size := range []int{64, 128, 256, 512, 1024, 1280, 1518} {
				r.Next.Table, r.Next.FrameSize = table.Name, size
				for _, path := range []string{"kernel", "xdp-fib", "switchdev", "flower"} {
					r.Histograms(path, histograms[random.IntN(len(histograms)-6):][:6]...)
				}
			}
		}
	}
	return r
}
