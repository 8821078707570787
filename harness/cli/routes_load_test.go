package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

const (
	viaOut     = " --dev out --via 198.19.0.2 --via6 2001:2::2"
	showRoutes = "ip route show table all type unicast; ip nexthop"
	showOurs   = "ip route show proto 251; ip -6 route show proto 251"
)

// inRouter runs body in a private namespace with the ports "out" and "mgmt".
func inRouter(t *testing.T, body func(*testing.T, routesCLI)) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Shell(t, `
			echo 1 >/proc/sys/net/ipv6/conf/default/addr_gen_mode
			ip link add out type veth peer name mgmt
			ip link set lo up; ip link set out up; ip link set mgmt up
			ip addr add 198.19.0.1/24 dev out
			ip addr add 2001:2::1/64 dev out nodad`)
		body(t, routesCLI{t, testenv.Binary(t)})
	})
}

func TestRoutesLoadAndFlush(t *testing.T) {
	inRouter(t, func(t *testing.T, c routesCLI) {
		testenv.Shell(t, "ip route add 11.0.0.0/8 via 198.19.0.9")
		before := testenv.Shell(t, showRoutes)
		for _, tt := range []struct{ flags, want string }{
			{"", `
				10.0.0.0/8 via 198.19.0.2 dev out
				2001:db8::/32 via 2001:2::2 dev out metric 1024 pref medium`},
			{"--nexthop-objects", `
				10.0.0.0/8 nhid 1 via 198.19.0.2 dev out
				2001:db8::/32 nhid 2 via 2001:2::2 dev out metric 1024 pref medium`},
			{"--via 198.19.0.3 --ecmp --family 4", `
				10.0.0.0/8 nexthop via 198.19.0.2 dev out weight 1 nexthop via 198.19.0.3 dev out weight 1`},
			{"--via6 2001:2::3 --ecmp --family 6 --nexthop-objects", `
				2001:db8::/32 nhid 5 metric 1024 pref medium
				nexthop via 2001:2::2 dev out weight 1 nexthop via 2001:2::3 dev out weight 1`},
		} {
			c.run(0, "10.0.0.0/8\n127.0.0.0/8\n2001:db8::/32\nfe80::/64\n", "load -"+viaOut+" "+tt.flags)
			if diff := cmp.Diff(strings.Fields(tt.want), strings.Fields(testenv.Shell(t, showOurs))); diff != "" {
				t.Errorf("with %q iproute2 sees (-want +got):\n%s", tt.flags, diff)
			}
			c.run(0, "", "flush")
			if diff := cmp.Diff(before, testenv.Shell(t, showRoutes)); diff != "" {
				t.Fatalf("after the flush (-want +got):\n%s", diff)
			}
		}
	})
}

func TestRoutesLoadInstallsExactlyTheTable(t *testing.T) {
	inRouter(t, func(t *testing.T, c routesCLI) {
		const table = "synthetic:full-view:5k"
		var report loadReport
		c.decode(&report, 0, "", "load "+table+viaOut+" --via 198.19.0.3")
		if report.Requested != 5000 || report.Installed != 5000 || report.Confirmed != 5000 || report.Failed != 0 {
			t.Errorf("got %+v", report)
		}

		var seen []string
		gateways := map[string]int{}
		for line := range strings.Lines(testenv.Shell(t, showOurs)) {
			words := strings.Fields(line)
			seen = append(seen, words[0])
			gateways[words[2]]++
		}
		list, _ := c.run(0, "", "generate "+table)
		if !slices.Equal(slices.Sorted(slices.Values(seen)), slices.Sorted(strings.FieldsSeq(list))) {
			t.Errorf("iproute2 sees %d routes, which are not the table's", len(seen))
		}
		if gateways["198.19.0.2"] < 1800 || gateways["198.19.0.3"] < 1800 {
			t.Errorf("routes are spread unevenly: %v", gateways)
		}

		var flushed struct{ Removed int }
		if c.decode(&flushed, 0, "", "flush"); flushed.Removed != 5000 {
			t.Errorf("flush removed %d routes", flushed.Removed)
		}
	})
}

func TestRoutesLoadCountsEveryFailure(t *testing.T) {
	inRouter(t, func(t *testing.T, c routesCLI) {
		var report loadReport
		c.decode(&report, exitFailed, "", "load synthetic:full-view:100k --dev out --via 198.19.9.9 --via6 2001:2:0:9::9")
		explained := 0
		for _, f := range report.Failures {
			explained += f.Count
		}
		if report.Requested != 100_000 || report.Failed != 100_000 || explained != 100_000 || report.Installed != 0 || report.Confirmed != 0 {
			t.Errorf("got %+v", report)
		}
		if ours := testenv.Shell(t, showOurs); ours != "" {
			t.Errorf("iproute2 sees:\n%s", ours)
		}
	})
}

func TestRoutesLoadReplacesNothing(t *testing.T) {
	inRouter(t, func(t *testing.T, c routesCLI) {
		testenv.Shell(t, "ip route add 10.0.0.0/8 via 198.19.0.9")
		var report loadReport
		c.decode(&report, exitFailed, "10.0.0.0/8\n11.0.0.0/8\n", "load -"+viaOut)
		if report.Installed != 1 || report.Confirmed != 1 || report.Failed != 1 || report.Failures[0].Example.String() != "10.0.0.0/8" {
			t.Errorf("got %+v", report)
		}
		if route := testenv.Shell(t, "ip route show 10.0.0.0/8"); !strings.Contains(route, "via 198.19.0.9") {
			t.Errorf("the route is now %s", route)
		}
	})
}

func TestRoutesLoadGuardsOtherInterfaces(t *testing.T) {
	inRouter(t, func(t *testing.T, c routesCLI) {
		testenv.Shell(t, `
			ip addr add 192.0.2.1/24 dev mgmt
			ip addr add 2001:db8::1/64 dev mgmt nodad
			ip route add default via 2001:db8::2 metric 2000
			ip route add 10.0.0.0/8 via 192.0.2.2 metric 100
			ip route add 10.1.0.0/16 via 198.19.0.2
			ip route add 12.0.0.0/8 via 192.0.2.2 table 7
			ip route add 13.0.0.0/8 nexthop via 192.0.2.2 nexthop via 198.19.0.2
			ip route add blackhole 14.0.0.0/8`)
		before := testenv.Shell(t, showRoutes)
		for prefix, victim := range map[string]string{
			"192.0.2.128/25": "192.0.2.0/24 on mgmt",
			"10.0.0.0/8":     "10.0.0.0/8 on mgmt",
			"12.1.0.0/16":    "12.0.0.0/8 on mgmt",
			"13.1.0.0/16":    "13.0.0.0/8 on several next hops",
			"2400::/12":      "::/0 on mgmt",
		} {
			c.refuses("11.0.0.0/8\n"+prefix, "load - --nexthop-objects"+viaOut, prefix+" takes it from the route to "+victim)
		}
		if diff := cmp.Diff(before, testenv.Shell(t, showRoutes)); diff != "" {
			t.Fatalf("a refused load changed the routes:\n%s", diff)
		}

		leavesBy := func(addr, port string) {
			t.Helper()
			if route := testenv.Shell(t, "ip route get "+addr); !strings.Contains(route, "dev "+port) {
				t.Errorf("want port %s for %s", port, route)
			}
		}
		c.run(0, "0.0.0.0/0\n192.0.0.0/8\n10.1.2.0/24\n14.1.0.0/16\n", "load -"+viaOut)
		leavesBy("192.0.2.200", "mgmt")
		leavesBy("10.2.0.1", "mgmt")
		c.run(0, "192.0.2.128/25", "load - --force"+viaOut)
		leavesBy("192.0.2.200", "out")
	})
}

func TestRoutesLoadRefusesBadInput(t *testing.T) {
	inRouter(t, func(t *testing.T, c routesCLI) {
		const table = "10.0.0.0/8\n2001:db8::/32\n"
		for flags, message := range map[string]string{
			"--via 198.19.0.2":            `--dev "": name an interface`,
			"--dev eth9":                  `--dev "eth9": name an interface`,
			"--dev out --via 2001:2::2":   "not an IPv4 unicast address",
			"--dev out --via 198.19.0.2":  "1 IPv6 routes have no gateway: add --via6",
			viaOut + " --ecmp":            "--ecmp needs several gateways",
			viaOut + " --via6 2001:2::02": "given twice",
		} {
			c.refuses(table, "load - "+flags, message)
		}
		c.refuses(table+"10.0.0.0/33", "load -"+viaOut, "line 3")
		c.refuses("127.0.0.0/8", "load -"+viaOut, "none of its routes may be loaded")
		if ours := testenv.Shell(t, showOurs); ours != "" {
			t.Errorf("iproute2 sees:\n%s", ours)
		}
	})
}

func TestRoutesLoadAndFlushWideECMP(t *testing.T) {
	inRouter(t, func(t *testing.T, c routesCLI) {
		testenv.Shell(t, "ip addr add 198.18.0.1/16 dev out")
		gateways := func(n int) (flags string) {
			for i := range n {
				flags += fmt.Sprintf(" --via 198.18.%d.%d --via6 2001:2::1:%x", 1+i/250, 1+i%250, i)
			}
			return flags
		}
		const table, load = "10.0.0.0/8\n11.0.0.0/8\n12.0.0.0/8\n2400::/32\n2401::/32\n2402::/32\n", "load - --dev out --ecmp"
		for _, objects := range []string{"", " --nexthop-objects"} {
			for _, n := range []int{132, 253, 512} {
				var report loadReport
				if c.decode(&report, 0, table, load+objects+gateways(n)); report.Confirmed != 6 {
					t.Errorf("%d gateways%s: %+v", n, objects, report)
				}
				testenv.Shell(t, "ip route get 12.0.0.1; ip route get 2402::1")
				var flushed struct{ Removed int }
				if c.decode(&flushed, 0, "", "flush"); flushed.Removed != 6 {
					t.Errorf("%d gateways%s: flush removed %d routes", n, objects, flushed.Removed)
				}
				// Its own dumps end at such a route, so iproute2 is asked for a lookup.
				if left := testenv.Shell(t, "ip route get 12.0.0.1 || true; ip route get 2402::1 || true; ip nexthop"); left != "" {
					t.Fatalf("%d gateways%s: iproute2 sees:\n%s", n, objects, left)
				}
			}
		}
		c.refuses(table, load+gateways(513), "--ecmp takes up to 512 gateways")
	})
}
