package offload

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/offload/routes"
)

const cabling = `
	ip netns add tester
	ip link add name in type veth peer name t0 netns tester
	ip link add out type veth peer name t1 netns tester
	ip -n tester link set t0 up; ip -n tester link set t1 up`

func openRouter(t *testing.T, mtu int) *Router {
	t.Helper()
	r, err := Open(Ports{Ingress: "in", Egress: "out", MTU: mtu})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func path(t *testing.T, r *Router, name string) Path {
	t.Helper()
	p, err := r.Path(name)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestKernelSendsEachRouteToItsOwnNextHop(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Shell(t, cabling)
		r := openRouter(t, 1500)
		defer r.Close()

		p := netip.MustParsePrefix
		want := map[string]netip.Prefix{
			"10.1.2.3": p("10.1.2.0/24"), "10.1.3.3": p("10.1.0.0/16"), "11.0.0.1": p("0.0.0.0/0"),
			"2001:db8:1::1": p("2001:db8:1::/48"), "2001:db8:2::1": p("2001:db8::/32"),
		}
		var prefixes []netip.Prefix
		for _, prefix := range want {
			prefixes = append(prefixes, prefix)
		}
		installed, err := path(t, r, "kernel").Program(t.Context(), routes.New(prefixes...))
		if err != nil || installed.Routes[routes.IPv4] != 3 || installed.Routes[routes.IPv6] != 2 {
			t.Fatalf("Program = %+v, %v", installed, err)
		}
		for addr, prefix := range want {
			got := testenv.Shell(t, fmt.Sprintf(`ip neigh show to $(ip route get %s | grep -o 'via [^ ]*' | cut -c5-)`, addr))
			if mac := NextHopMAC(prefix); !strings.Contains(got, net.HardwareAddr(mac[:]).String()+" PERMANENT") {
				t.Errorf("%s goes to %s, want %x", addr, got, mac)
			}
		}
	})
}

func TestClosePutsEverythingBack(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Shell(t, cabling+`
			ip link add other type veth peer name another
			ip link set dev in addrgenmode none up; ip address add 198.18.0.1/24 dev in
			ip route add 10.0.0.0/8 via 198.18.0.9
			echo 1 > /proc/sys/net/ipv4/conf/all/rp_filter
			echo 1 > /proc/sys/net/ipv6/conf/other/forwarding`)
		const state = `
			ip -o address; ip -4 route show table all; ip -6 route; ip neigh show nud permanent
			ip -o link | sed 's/,LOWER_UP\|NO-CARRIER,//; s/qdisc.*//'; ip link | grep -c xdp || true
			grep -r . /proc/sys/net/ipv[46]/conf --exclude=stable_secret | sort`
		before := testenv.Shell(t, state)

		r := openRouter(t, 2000)
		xdp := path(t, r, "xdp-fib")
		table := routes.New(netip.MustParsePrefix("11.0.0.0/8"), netip.MustParsePrefix("2001:db8::/32"))
		if _, err := xdp.Program(t.Context(), table); err != nil {
			t.Fatal(err)
		}
		if err := xdp.Activate(t.Context()); err != nil {
			t.Fatal(err)
		}
		if link := testenv.Shell(t, "ip link show dev in"); !strings.Contains(link, "mtu 2000 xdp ") {
			t.Errorf("no native XDP at the MTU asked for: %s", link)
		}

		if err := r.Close(); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(before, testenv.Shell(t, state)); diff != "" {
			t.Errorf("(-before +after):\n%s", diff)
		}
	})
}

func TestPathsSayWhyTheyCannot(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Shell(t, cabling+"; ip -n tester link set t0 mtu 9000")
		r := openRouter(t, 9000)
		defer r.Close()
		for name, want := range map[string]string{
			"switchdev": "the veth driver is not known to offload the kernel's routes",
			"xdp-fib":   "the veth driver cannot run XDP at an MTU of 9000",
		} {
			if err := path(t, r, name).Check(routes.IPv4); !errors.Is(err, errors.ErrUnsupported) || err.Error() != want {
				t.Errorf("%s: %v, want unsupported: %s", name, err, want)
			}
		}
	})
}

func TestTableThatDoesNotGoInWholeIsAnError(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Shell(t, cabling)
		r := openRouter(t, 1500)
		defer r.Close()
		testenv.Shell(t, "ip route add blackhole 10.0.0.0/8")

		table := routes.New(netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("11.0.0.0/8"))
		_, err := path(t, r, "kernel").Program(t.Context(), table)
		if err == nil || !strings.Contains(err.Error(), "refused 1 of 2 routes") || !strings.Contains(err.Error(), "10.0.0.0/8") {
			t.Errorf("Program = %v", err)
		}
	})
}
