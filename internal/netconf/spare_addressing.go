package netconf

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// These look for the rarer ways in which a port is made to answer to an address.

func (c candidate) noProxies() error {
	proxies, err := netlink.NeighProxyList(c.Index, netlink.FAMILY_ALL)
	if len(proxies) > 0 {
		ip := proxies[0].IP
		return c.inUse("the proxy neighbour "+ip.String(), fmt.Sprintf("ip neighbour del proxy %s dev %s", ip, c.Name))
	}
	return err
}

func (c candidate) noToken() error {
	value, err := linkAttribute(c.Index, unix.IFLA_AF_SPEC)
	for _, kind := range []uint16{unix.AF_INET6, unix.IFLA_INET6_TOKEN} {
		nested, _ := nl.ParseRouteAttrAsMap(value) // empty without IPv6
		value = nested[kind].Value
	}
	if token, ok := netip.AddrFromSlice(value); ok && !token.IsUnspecified() {
		return c.inUse("the IPv6 token "+token.String(), "ip token del dev "+c.Name)
	}
	return err
}

// noExtraMACs leaves multicast to noStaticGroups, as the kernel's own groups are listed here too.
func (c candidate) noExtraMACs() error {
	entries, err := netlink.NeighList(c.Index, unix.AF_BRIDGE)
	for _, n := range entries {
		mac := n.HardwareAddr
		if n.State&netlink.NUD_PERMANENT != 0 && len(mac) == 6 && mac[0]&1 == 0 && !bytes.Equal(mac, c.HardwareAddr) {
			return c.inUse("the extra MAC address "+mac.String(), fmt.Sprintf("bridge fdb del %s dev %s", mac, c.Name))
		}
	}
	return err
}

// noStaticGroups reads lines of: index, name, users, whether it is static, address.
func (c candidate) noStaticGroups() error {
	text, err := os.ReadFile("/proc/thread-self/net/dev_mcast")
	for line := range strings.Lines(string(text)) {
		if f := strings.Fields(line); len(f) == 5 && f[1] == c.Name && f[3] != "0" {
			address, _ := hex.DecodeString(f[4])
			mac := net.HardwareAddr(address)
			return c.inUse("the static multicast address "+mac.String(), fmt.Sprintf("ip maddress del %s dev %s", mac, c.Name))
		}
	}
	return err
}
