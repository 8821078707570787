package result

import (
	"fmt"
	"testing"
)

func TestByRoundGivesWhatEachValueRestsOn(t *testing.T) {
	run := newRun()
	addRounds(run, "kernel/small", 100, 600, 200)
	addRounds(run, "kernel/big", 110, 612, 211)
	addRounds(run, "xdp-fib/small", 1, 2, 3)
	run.Trials[7].Status = Invalid

	rows, got := run.Rows(), map[string]string{}
	for i, rounds := range run.ByRound(rows) {
		got[rows[i].Cell+" "+rows[i].Metric] = fmt.Sprint(rounds)
	}
	for row, want := range map[string]string{
		"kernel/big latency_p50":    "map[1:110 2:612 3:211]",
		"kernel/big table_cost":     "map[1:10 2:12 3:11]",
		"kernel/big latency_p99.9":  "map[]",
		"xdp-fib/small latency_p50": "map[]",
	} {
		if got[row] != want {
			t.Errorf("%s: %s, want %s", row, got[row], want)
		}
	}
}
