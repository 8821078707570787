package lookup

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
