package trial

import (
	"strings"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/matrix"
	"github.com/fwdbench/fwdbench/trafficgen"
)

func TestUnevenLoadIsVoidThoughNothingWasLost(t *testing.T) {
	l := &Load{Trial: &Trial{Cell: &matrix.Cell{}}, Timed: true}
	l.LoadPercent = 50
	for want, frames := range map[string]trafficgen.Result{
		"":                {Sent: 1e6, Rate: 1e6, Bunched: 100, Stall: 100 * time.Microsecond},
		"sent 980000":     {Sent: 1e6, Rate: 0.98e6},
		"fell behind":     {Sent: 1e6, Rate: 1e6, Stall: time.Millisecond},
		"late, in bursts": {Sent: 1e6, Rate: 1e6, Bunched: 1e5},
	} {
		if got := l.void(frames, 1e6); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%+v: %q, want %q", frames, got, want)
		}
	}
}
