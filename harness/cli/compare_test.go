package cli_test

import (
	"encoding/json"
	"testing"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/runtest"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

func TestCompareTellsARegressionFromTrouble(t *testing.T) {
	s := newShell(t, testenv.Binary(t))
	fast := runtest.New("a").Latency("kernel", 100, 101, 102, 103, 104, 105).Latency("flower", 50, 50, 50, 50, 50, 50).Store(t)
	slow := runtest.New("a").Latency("kernel", 110, 111, 112, 113, 114, 115).Store(t)
	broken := runtest.New("a").Latency("kernel", 1).Spoil(result.Failed, "it did not boot").Store(t)

	for _, tt := range []struct {
		args   string
		status int
		want   string
	}{
		{fast + " " + slow, 0, "worse: 1"},
		{fast + " " + slow + " --fail-above 10% --old path=kernel", 0, "worse: 1"},
		{fast + " " + slow + " --fail-above 10%", 2, "1 cell that the new side lacks"},
		{fast + " " + slow + " --fail-above 3%", 1, "1 of 1 pairs are worse by more than 3%"},
		{fast + " " + slow + " --fail-above 3% --metric loss --old path=kernel", 0, "no difference shown"},
		{fast + " " + fast + "/. --old path=kernel --new path=flower", 0, "Rounds took turns"},
		{fast + " " + broken + " --fail-above 3%", 2, "it did not boot"},
		{broken + " " + fast, 2, "it did not boot"},
		{fast, 2, "pick two sides"},
		{fast + " --old path=kernel --new path=xdp", 2, `no cell with path=xdp; it has ["kernel" "flower"]`},
		{fast + " --old route=a --new route=b", 2, "the keys are device, kernel"},
		{fast + " " + slow + " --metric speed", 2, "they have latency_p50"},
		{fast + " " + slow + " --fail-above NaN", 2, "give a percentage"},
		{fast + " " + slow + " --fail-above=", 2, "give a percentage"},
		{fast + " nowhere", 2, "nowhere is not a run directory"},
	} {
		out, message := s.run(tt.status, "compare "+tt.args)
		s.wantText(out+message, tt.want)
	}

	out, _ := s.run(1, "compare --json --fail-above 3 "+fast+" "+slow)
	var c struct {
		Pairs []struct {
			Delta      float64
			Regression bool
		}
	}
	if err := json.Unmarshal([]byte(out), &c); err != nil || len(c.Pairs) != 1 || c.Pairs[0].Delta != 10 || !c.Pairs[0].Regression {
		t.Errorf("%v in %s", err, out)
	}
}
