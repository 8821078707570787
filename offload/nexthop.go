package offload

import (
	"net/netip"

	"github.com/fwdbench/fwdbench/offload/routes"
)

// nextHops is how many gateways the routes are spread over. All are the
// tester's port under different MACs, so a wrong match shows 15 times in 16.
const nextHops = 16

// The router's own addresses come from the ranges set aside for benchmarks.
var (
	ingressAddress = map[routes.Family]netip.Prefix{
		routes.IPv4: netip.MustParsePrefix("198.18.0.1/24"),
		routes.IPv6: netip.MustParsePrefix("2001:2::1/64"),
	}
	egressAddress = map[routes.Family]netip.Prefix{
		routes.IPv4: netip.MustParsePrefix("198.19.0.1/24"),
		routes.IPv6: netip.MustParsePrefix("2001:2:0:1::1/64"),
	}
)

// NextHopMAC returns the MAC address to which a Router must send the frames
// that match a route.
func NextHopMAC(route netip.Prefix) [6]byte {
	return hopMAC(routes.NextHop(route, nextHops))
}

// IsNextHopMAC reports whether NextHopMAC returns mac for any route.
func IsNextHopMAC(mac [6]byte) bool { return mac == hopMAC(int(mac[5])%nextHops) }

func hopMAC(hop int) [6]byte {
	return [6]byte{0x02, 0xfb, 0, 0, 0, byte(hop)}
}

func hopAddress(family routes.Family, hop int) netip.Addr {
	b := egressAddress[family].Addr().AsSlice()
	b[len(b)-1] = byte(16 + hop)
	addr, _ := netip.AddrFromSlice(b)
	return addr
}
