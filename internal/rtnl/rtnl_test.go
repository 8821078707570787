package rtnl

import (
	"errors"
	"iter"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

// dialPort returns a Conn and a function that makes next hops on a port with
// 198.19.0.0/24 and 2001:2::/64.
func dialPort(t *testing.T) (*Conn, func(gateways ...string) []NextHop) {
	testenv.Shell(t, `
		ip link add out type veth peer name peer
		ip link set out up; ip link set peer up
		ip addr add 198.19.0.1/24 dev out
		ip addr add 2001:2::1/64 dev out nodad`)
	port, err := net.InterfaceByName("out")
	if err != nil {
		t.Fatal(err)
	}
	c, err := Dial()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c, func(gateways ...string) (hops []NextHop) {
		for _, g := range gateways {
			hops = append(hops, NextHop{port.Index, netip.MustParseAddr(g)})
		}
		return hops
	}
}

func hostRoutes(n int, via Via) iter.Seq[Route] {
	return func(yield func(Route) bool) {
		addr := netip.MustParseAddr("10.0.0.0")
		for i := 0; i < n && yield(Route{Prefix: netip.PrefixFrom(addr, 32), Via: via}); i++ {
			addr = addr.Next()
		}
	}
}

func TestIproute2SeesEachKindOfRouteAndFlushTakesOnlyOurs(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		c, hops := dialPort(t)
		testenv.Shell(t, "ip route add 10.9.0.0/16 via 198.19.0.9; ip nexthop add id 1 via 198.19.0.9 dev out")
		const show = "ip route show table all type unicast; ip nexthop"
		before := testenv.Shell(t, show)

		object, err := AddObject(hops("198.19.0.4")...)
		if err != nil {
			t.Fatal(err)
		}
		group, err := AddObject(hops("2001:2::4", "2001:2::5")...)
		if err != nil {
			t.Fatal(err)
		}
		p := netip.MustParsePrefix
		outcome, err := c.Add(t.Context(), slices.Values([]Route{
			{Prefix: p("0.0.0.0/0"), Via: Via{Hops: hops("198.19.0.2")}},
			{Prefix: p("10.1.0.0/16"), Via: Via{Hops: hops("198.19.0.2", "198.19.0.3")}},
			{Prefix: p("10.2.0.0/16"), Via: Via{Object: object}},
			{Prefix: p("10.3.0.0/16"), Via: Via{Hops: hops("198.19.0.2")}, Table: 100},
			{Prefix: p("2001:db8:1::/48"), Via: Via{Hops: hops("2001:2::2", "2001:2::3")}},
			{Prefix: p("2001:db8:2::/48"), Via: Via{Object: group}},
		}))
		if err != nil || outcome.Requested != 6 || outcome.Failed != 0 {
			t.Fatalf("Add = %+v, %v", outcome, err)
		}
		want := strings.Fields(`
			10.3.0.0/16 via 198.19.0.2 dev out table 100
			default via 198.19.0.2 dev out
			10.1.0.0/16 nexthop via 198.19.0.2 dev out weight 1 nexthop via 198.19.0.3 dev out weight 1
			10.2.0.0/16 nhid 2 via 198.19.0.4 dev out
			2001:db8:1::/48 metric 1024 pref medium nexthop via 2001:2::2 dev out weight 1 nexthop via 2001:2::3 dev out weight 1
			2001:db8:2::/48 nhid 5 metric 1024 pref medium nexthop via 2001:2::4 dev out weight 1 nexthop via 2001:2::5 dev out weight 1`)
		if diff := cmp.Diff(want, strings.Fields(testenv.Shell(t, "ip route show table all proto 251"))); diff != "" {
			t.Errorf("iproute2 sees (-want +got):\n%s", diff)
		}

		if n, err := Flush(t.Context()); n != 6 || err != nil {
			t.Errorf("Flush = %d, %v; want 6", n, err)
		}
		if diff := cmp.Diff(before, testenv.Shell(t, show)); diff != "" {
			t.Errorf("after Flush (-before +after):\n%s", diff)
		}
	})
}

func TestEveryRefusalIsCountedByReason(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		c, hops := dialPort(t)
		good, offLink := Via{Hops: hops("198.19.0.2")}, Via{Hops: hops("198.18.0.2")}

		outcome, err := c.Add(t.Context(), hostRoutes(100_000, offLink))
		if err != nil || outcome.Failed != 100_000 || len(outcome.Failures) != 1 ||
			outcome.Failures[0].String() != "Nexthop has invalid gateway (100000 routes, such as 10.0.0.0/32)" {
			t.Errorf("through a gateway off the link: %+v, %v", outcome, err)
		}

		if _, err := c.Add(t.Context(), hostRoutes(300, good)); err != nil {
			t.Fatal(err)
		}
		outcome, err = c.Add(t.Context(), hostRoutes(5000, good))
		if err != nil || outcome.Requested != 5000 || outcome.Failed != 300 || outcome.Failures[0].Errno != unix.EEXIST {
			t.Errorf("over 300 that exist: %+v, %v", outcome, err)
		}
		n, err := Scan(t.Context(), Filter{Protocol: Protocol}, func(n *int, e Entry) {
			if e.Hop == good.Hops[0] && e.Prefix.Bits() == 32 && e.Table == unix.RT_TABLE_MAIN {
				*n++
			}
		})
		if n != 5000 || err != nil {
			t.Errorf("read back %d routes, %v; want 5000", n, err)
		}
	})
}

func TestDumpThatTheKernelMarksInterruptedIsNotTrusted(t *testing.T) {
	done := func() ([]syscall.NetlinkMessage, error) {
		header := syscall.NlMsghdr{Type: unix.NLMSG_DONE, Flags: unix.NLM_F_DUMP_INTR}
		return []syscall.NetlinkMessage{{Header: header, Data: make([]byte, 4)}}, nil
	}
	if err := readAnswers(done, func([]byte) {}); !errors.Is(err, ErrInterrupted) {
		t.Errorf("readAnswers = %v, want %v", err, ErrInterrupted)
	}
}
