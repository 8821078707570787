package routes_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/fwdbench/fwdbench/offload/routes"
)

func TestEdges(t *testing.T) {
	var prefixes []netip.Prefix
	for _, p := range []string{"0.0.0.0/0", "10.1.2.128/25", "10.1.2.255/32", "126.0.0.0/8", "::/0", "2001:db8::/127"} {
		prefixes = append(prefixes, netip.MustParsePrefix(p))
	}
	for family, want := range map[routes.Family]string{
		routes.IPv4: "[10.1.2.127 10.1.2.128 10.1.2.254 10.1.2.255 10.1.3.0 125.255.255.255 126.0.0.0 126.255.255.255]",
		routes.IPv6: "[2001:db7:ffff:ffff:ffff:ffff:ffff:ffff 2001:db8:: 2001:db8::1 2001:db8::2]",
	} {
		if got := fmt.Sprint(routes.New(prefixes...).Edges(family, 10, 1)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
