package rtnl

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

// fill installs n routes of each family. Each IPv4 address has eight, which share a leaf.
func fill(t *testing.T, n int) {
	c, hops := dialPort(t)
	var all []Route
	for i := range n {
		v4 := netip.AddrFrom4([4]byte{10, byte(i >> 11), byte(i >> 3), 0})
		v6 := netip.AddrFrom16([16]byte{0x24, 4: byte(i >> 8), 5: byte(i)})
		all = append(all,
			Route{Prefix: netip.PrefixFrom(v4, 24+i%8), Via: Via{Hops: hops("198.19.0.2")}},
			Route{Prefix: netip.PrefixFrom(v6, 48), Via: Via{Hops: hops("2001:2::2")}})
	}
	if outcome, err := c.Add(t.Context(), slices.Values(all)); err != nil || outcome.Failed > 0 {
		t.Fatalf("Add = %+v, %v", outcome, err)
	}
}

func TestScanVisitsEachRouteOnceWhileOthersChange(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		const n = 2000
		fill(t, n)
		visits, verbs := 0, []string{"add", "del"}
		seen, err := Scan(t.Context(), Filter{Protocol: Protocol}, func(seen *[]string, e Entry) {
			*seen = append(*seen, e.Prefix.String())
			if visits++; visits%200 == 0 { // about once in a part
				testenv.Shell(t, "ip route "+verbs[0]+" 2001:db8::/32 dev out")
				slices.Reverse(verbs)
			}
		})
		want := strings.Fields(testenv.Shell(t, "(ip route show proto 251; ip -6 route show proto 251) | cut -d' ' -f1"))
		slices.Sort(seen)
		slices.Sort(want)
		if err != nil || len(want) != 2*n || !slices.Equal(seen, want) {
			t.Errorf("Scan visited %d routes, %d of them distinct, and iproute2 lists %d: %v", len(seen), len(slices.Compact(seen)), len(want), err)
		}
	})
}

func TestScanAndFlushBesideAnotherProgram(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		const n = 10_000
		fill(t, n)
		stop := testenv.Shell(t, `
			yes 'route add 2001:db8::/32 dev out
			route del 2001:db8::/32 dev out' 2>/dev/null | timeout 60 ip -batch - >/dev/null 2>&1 &
			echo kill $!`)
		defer testenv.Shell(t, stop)

		for range 5 {
			if count, err := Scan(t.Context(), Filter{Protocol: Protocol}, func(n *int, _ Entry) { *n++ }); count != 2*n || err != nil {
				t.Errorf("Scan counts %d routes, %v; want %d", count, err, 2*n)
			}
		}
		if removed, err := Flush(t.Context()); removed != 2*n || err != nil {
			t.Errorf("Flush = %d, %v; want %d", removed, err, 2*n)
		}
		if left := testenv.Shell(t, "ip route show table all proto 251"); left != "" {
			t.Errorf("iproute2 sees:\n%s", left)
		}
	})
}

func TestFlushFailsIfRoutesStay(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Shell(t, "ip route add blackhole 10.0.0.0/8 proto 251")
		if removed, err := Flush(t.Context()); removed != 0 || err == nil || !strings.Contains(err.Error(), "10.0.0.0/8") {
			t.Errorf("Flush = %d, %v", removed, err)
		}
	})
}
