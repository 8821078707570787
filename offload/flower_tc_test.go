package offload

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// A tcFilter is a rule as "tc -j" prints it.
type tcFilter struct {
	Protocol    string
	Chain, Pref int
	Options     struct {
		Keys    map[string]any
		SkipHW  bool `json:"skip_hw"`
		SkipSW  bool `json:"skip_sw"`
		InHW    bool `json:"in_hw"`
		Actions []map[string]any
	}
}

// filtersOn leaves out what differs between any two rules or versions of tc.
func filtersOn(t *testing.T, port string) (filters []tcFilter) {
	t.Helper()
	var all []tcFilter
	if err := json.Unmarshal([]byte(testenv.Shell(t, "tc -j filter show dev "+port+" ingress")), &all); err != nil {
		t.Fatal(err)
	}
	for _, f := range all {
		for _, action := range f.Options.Actions {
			for _, key := range []string{"index", "ref", "bind"} {
				delete(action, key)
			}
		}
		if f.Options.Keys != nil {
			filters = append(filters, f)
		}
	}
	return filters
}

// tcDecodesOurRules has tc make the same rules from their description on another port.
func tcDecodesOurRules(t *testing.T) {
	for name, ports := range map[string]Ports{
		"two ports": twoPorts,
		"two VLANs": {Ingress: "in", Egress: "in", IngressVLAN: 10, EgressVLAN: 20},
	} {
		t.Run(name, func(t *testing.T) {
			b, p := openFrameBench(t, ports), netip.MustParsePrefix
			b.program("flower-software", routes.New(p("10.0.0.0/8"), p("10.1.2.3/32"), p("::/0"), p("2001:db8::/33")))
			b.must(path(t, b.Router, "flower-software").Activate(t.Context()))

			var script strings.Builder
			add := func(chain, priority int, ip, rest string) {
				match := "protocol " + ip + " flower skip_hw"
				if ports.IngressVLAN != 0 {
					match = "protocol 802.1q flower skip_hw vlan_id 10 vlan_ethtype " + ip
				}
				fmt.Fprintf(&script, "filter add dev t1 ingress chain %d prio %d %s %s\n", chain, priority, match, rest)
			}
			route := func(prefix, ttl string) string {
				hop, retag := NextHopMAC(p(prefix)), ""
				if ports.IngressVLAN != 0 {
					retag = "action vlan modify id 20 protocol 802.1q pipe"
				}
				return fmt.Sprintf("dst_ip %s action pedit ex munge eth dst set 02:fb:00:00:00:%02x munge eth src set %s munge %s %s "+
					"action mirred egress redirect dev %s", prefix, hop[5], b.egress, ttl, retag, ports.Egress)
			}
			const ipv4, ipv6 = "ip ttl add 0xff pipe action csum iph pipe", "ip6 hoplimit add 0xff pipe"
			add(11, 1, "ip", route("10.1.2.3/32", ipv4))
			add(11, 2, "ip", route("10.0.0.0/8", ipv4))
			add(12, 1, "ipv6", route("2001:db8::/33", ipv6))
			add(12, 2, "ipv6", route("::/0", ipv6))
			add(0, 11, "ip", "ip_ttl 0/0xfe action pass")
			add(0, 12, "ip", "dst_mac "+b.to.String()+" action goto chain 11")
			add(0, 13, "ipv6", "ip_ttl 0/0xfe action pass")
			add(0, 14, "ipv6", "dst_mac "+b.to.String()+" action goto chain 12")
			testenv.Shell(t, "echo 'qdisc add dev t1 ingress\n"+script.String()+"' | tc -batch -")
			defer testenv.Shell(t, "tc qdisc del dev t1 ingress")

			want, got := filtersOn(t, "t1"), filtersOn(t, "in")
			if diff := cmp.Diff(want, got); diff != "" || len(got) != 8 {
				t.Errorf("%d rules (-tc's +ours):\n%s", len(got), diff)
			}
		})
	}
}
