package report

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/harness/result"
)

func TestHistogramShowsEachBinAndTheCDF(t *testing.T) {
	d := result.Distribution{Count: 1000, Min: 124, P95: 137, Samples: []float64{124, 126, 126, 127, 127, 127, 128, 129, 137, 900}}
	want := `            ns │                         ┊                              count
           124 │▒▒▒▒▒                                                     100
           126 │▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒░░░░░                            500
           128 │▒▒▒▒▒▒▒▒▒▒░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░                  200
           130 │░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░                    0
           132 │░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░                    0
           134 │░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░                    0
           136 │▒▒▒▒▒░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░             100
`
	if diff := cmp.Diff(want, histogram(d, "ns")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFastestIsJudgedRoundByRound(t *testing.T) {
	of := func(algorithm string, median float64, rounds map[int]float64) contender {
		return contender{result.Row{Value: &median, LookupRow: result.LookupRow{Algorithm: algorithm}}, rounds}
	}
	ranking := []contender{
		of("dir-24-8", 10, map[int]float64{1: 10, 2: 9, 3: 30}),
		of("bsearch", 12, map[int]float64{1: 12, 2: 11, 3: 20}),
		of("fib", 85, nil),
	}
	if got := overFIB(ranking) + "; " + lead(ranking); got != "8.5x; bsearch, in 2 of 3 rounds" {
		t.Error(got)
	}
}
