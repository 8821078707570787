package cli_test

import (
	"encoding/json"
	"testing"

	"github.com/fwdbench/fwdbench/harness/internal/runtest"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

func TestCompareTellsARegressionFromTrouble(t *testing.T) {
	s := newShell(t, testenv.Binary(t))
	fast := runtest.New("a").Latency("kernel", 1000, 1010, 1020, 1030, 1040, 1050).Latency("flower", 500, 500, 500, 500, 500, 500).Latency("xdp-fib", 900, 1100, 950, 1080, 1000, 1120).Store(t)
	slow := runtest.New("a").Latency("kernel", 2000, 2010, 2020, 2030, 2040, 2050).Store(t)
	broken := runtest.New("a").Latency("kernel", 1).Spoil(result.Failed, "it did not boot").Store(t)

	for _, tt := range []struct {
		args   string
		status int
		want   string
	}{
		{fast + " " + slow, 0, "worse: 1"},
		{fast + " " + slow + " --fail-above 250% --old path=kernel", 0, "worse: 1"},
		{fast + " " + slow + " --fail-above 250%", 2, "2 cells that the new side lacks"},
		{fast + " " + slow + " --fail-above 3%", 1, "1 of 2 pairs are worse by more than 3%"},
		{fast + " " + slow + " --fail-above 3% --metric loss --old path=kernel", 0, "no difference shown"},
		{fast + " --fail-above 5% --old path=kernel --new path=xdp-fib", 2, "rounds would decide it. fwdbench run --resume --out " + fast + " --set rounds="},
		{"--old path=kernel " + fast + " " + fast + " -- " + slow, 0, "worse: 1"},
		{fast + " " + slow + " " + slow, 2, "put -- between"},
		{fast + " " + fast + "/. --old path=kernel --new path=flower", 0, "Rounds took turns"},
		{fast + " " + broken + " --fail-above 3%", 2, "it did not boot"},
		{broken + " " + fast, 2, "it did not boot"},
		{fast, 2, "pick two sides"},
		{fast + " --old path=kernel --new path=xdp", 2, `no cell with path=xdp; it has ["kernel" "flower" "xdp-fib"]`},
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
	if err := json.Unmarshal([]byte(out), &c); err != nil || len(c.Pairs) != 2 || c.Pairs[0].Delta != 1000 || !c.Pairs[0].Regression {
		t.Errorf("%v in %s", err, out)
	}
}
