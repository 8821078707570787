package trafficgen_test

import (
	"errors"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/trafficgen"
)

func expectRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, trafficgen.ErrSetup) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a setup error with %q", err, want)
	}
}

func TestBadConfigsAndPlansAreRefused(t *testing.T) {
	withRouter(t, func(t *testing.T, r router) {
		type config = trafficgen.Config
		testenv.Shell(t, "ip link add unplugged up type veth peer name off")
		to := func(addr string) []trafficgen.Target { return []trafficgen.Target{{Addr: netip.MustParseAddr(addr)}} }
		for want, change := range map[string]func(*config){
			`no port "eth9"`:          func(c *config) { c.RX = "eth9" },
			"not an Ethernet port":    func(c *config) { c.TX = "lo" },
			"off is down":             func(c *config) { c.TX = "off" },
			"no carrier":              func(c *config) { c.RX = "unplugged" },
			"needs an MTU of 9001":    func(c *config) { c.FrameSize = 9019 },
			"not both":                func(c *config) { c.FrameSize, c.IMIX = 128, true },
			"not the MAC of one port": func(c *config) { c.Gateway = trafficgen.MAC{0xff, 0xff, 0xff, 0xff, 0xff, 0xff} },
			"224.0.0.1 is no":         func(c *config) { c.Targets = to("224.0.0.1") },
			"different families":      func(c *config) { c.Targets = append(to("198.19.0.1"), targets6...) },
			"the TTL is 256":          func(c *config) { c.TTL = 256 },
			`no engine "dpdk"`:        func(c *config) { c.Engine = "dpdk" },
			"r-tx does not stamp":     func(c *config) { c.Timestamps = trafficgen.Hardware },
		} {
			c := r.config()
			change(&c)
			_, err := trafficgen.Open(c)
			expectRefusal(t, err, want)
		}

		g := open(t, r.config())
		for want, plan := range map[string]trafficgen.Plan{
			"nothing to send":       {},
			"a count or a duration": {Rate: 10},
			"the rate is NaN":       {Rate: math.NaN(), Count: 1},
			"the duration is -1s":   {Duration: -time.Second},
			"a ramp needs a rate":   {Count: 10, Ramp: time.Second},
			"ramp alone takes 500":  {Count: 10, Rate: 1000, Ramp: time.Second},
			"CPU 4096 is not":       {Probes: 1, CPUs: []int{4096}},
		} {
			_, err := g.Run(t.Context(), plan)
			expectRefusal(t, err, want)
		}
	})
}

func TestPortsThatTheHostUsesAreRefused(t *testing.T) {
	withRouter(t, func(t *testing.T, _ router) {
		for want, setup := range map[string]string{
			"far carries this host's address 198.18.9.1/24": "ip address add 198.18.9.1/24 dev far",
			"near carries this host's default route, ":      "ip route add default dev near table 7",
			"far carries this host's default route":         "ip -6 route add default via fe80::1 dev far",
			"address 2001:2::9/64 (on br0)":                 "ip link add br0 type bridge; ip link set near master br0; ip address add 2001:2::9/64 dev br0",
		} {
			testenv.Shell(t, "echo 0 > /proc/sys/net/ipv6/conf/default/disable_ipv6")
			config := newCable(t)
			open(t, config) // a link-local address is no use
			testenv.Shell(t, setup)

			_, err := trafficgen.Open(config)
			expectRefusal(t, err, want)
			config.Force = true
			open(t, config)
			testenv.Shell(t, "ip link del near")
		}
	})
}

func TestTargetsIn(t *testing.T) {
	for prefix, want := range map[string]int{
		"198.19.0.1/32": 1, "198.19.0.0/31": 2, "198.19.0.7/24": 254, "198.19.0.0/21": 300, "0.0.0.0/0": 300,
		"2001:2::/48": 300, "2001:2::1/128": 1, "127.0.0.0/8": 0, "ff02::/16": 0,
	} {
		if got, err := trafficgen.TargetsIn(netip.MustParsePrefix(prefix), 300, hopA); len(got) != want || (err != nil) != (want == 0) {
			t.Errorf("%s: %d targets, %v; want %d", prefix, len(got), err, want)
		}
	}

	rapid.Check(t, func(t *rapid.T) {
		prefix := netip.PrefixFrom(targets6[0].Addr, rapid.IntRange(0, 128).Draw(t, "bits"))
		targets, err := trafficgen.TargetsIn(prefix, rapid.IntRange(1, 100).Draw(t, "n"), hopA)
		if err != nil {
			t.Fatal(err)
		}
		seen := map[netip.Addr]bool{}
		for _, target := range targets {
			if !prefix.Contains(target.Addr) || seen[target.Addr] || target.NextHop != hopA {
				t.Fatalf("%v is outside %s, repeated or without its next hop", target, prefix)
			}
			seen[target.Addr] = true
		}
	})
}

func TestTargetsSurviveTheirBinaryForm(t *testing.T) {
	want := trafficgen.Targets(slices.Concat(targets4, targets6, []trafficgen.Target{{}}))
	b, _ := want.MarshalBinary()
	var got trafficgen.Targets
	if err := got.UnmarshalBinary(b); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if err := got.UnmarshalBinary(b[:9]); err == nil {
		t.Error("half an address is accepted")
	}
}
