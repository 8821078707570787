package harness

import (
	"testing"

	"github.com/fwdbench/fwdbench/harness/result"
)

// Each fault is at one address, which no timed frame goes to.
func TestCorrectnessPassFindsFaultsAtTheEdgesOfRoutes(t *testing.T) {
	table := "tables=" + tableFile(t, "t.txt", "10.0.0.0/8\n10.1.0.0/16\n")
	for name, tt := range map[string]struct{ fault, reason string }{
		"last address dropped": {"ip route add blackhole 10.1.255.255/32", "no frame to 10.1.255.255 came back, though the route 10.1.0.0/16 covers it"},
		"neighbour misrouted": {
			"ip neighbour add 198.19.0.99 dev out lladdr 02:fb:00:00:00:99; ip route add 10.2.0.0/32 via 198.19.0.99",
			"the frame for 10.2.0.0 came back to 02:fb:00:00:00:99",
		},
		"route too wide": {"ip route add 11.0.0.0/32 via 198.19.0.16", "1 of 2 addresses that no route covers were forwarded"},
	} {
		t.Run(name, func(t *testing.T) {
			v := openSmall(t, table, "families=4", "paths=kernel", "measure=latency")
			onRouter(t, v.bed.DUTs[0], tt.fault)
			wantRow(t, finish(t, v, "latency_p50")["kernel/t.txt/ipv4/random/64B"], result.Invalid, "unknown", tt.reason)
		})
	}

	v := openSmall(t, table, "families=4", "paths=kernel", "measure=latency")
	wantRow(t, finish(t, v, "latency_p50")["kernel/t.txt/ipv4/random/64B"], result.OK, "kernel", "")
	if n := stored(t, v).Trials[0].CheckedAddresses; n != 8 {
		t.Errorf("%d addresses were checked, want the four of each route", n)
	}
}

func TestCorrectnessPassLeavesRandomLossAndSilenceToTheTrials(t *testing.T) {
	const hook = "nft add table ip t; nft add chain ip t c '{ type filter hook forward priority 0; }'; nft add rule ip t c "
	for fault, want := range map[string]result.Status{"numgen inc mod 10 == 0 drop": result.Lossy, "drop": result.Invalid} {
		v := openSmall(t, "families=4", "paths=kernel", "measure=latency", "rounds=1")
		onRouter(t, v.bed.DUTs[0], hook+fault)
		if row := finish(t, v, "loss")[v.cells[0].Name]; row.Status != want || stored(t, v).Trials[0].Evidence == nil {
			t.Errorf("%s: %+v", fault, row)
		} else if trial := stored(t, v).Trials[0]; want == result.Lossy && trial.CheckedAddresses == 0 && len(row.Findings) == 0 {
			t.Errorf("%s: the pass gave up in silence", fault)
		}
	}
}
