package flower

import (
	"cmp"
	"encoding/binary"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/nlattr"
	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// From linux/pkt_cls.h.
const (
	flowerAct   = 3 // TCA_FLOWER_*
	flowerFlags = 22

	keyEthDst      = 4 // TCA_FLOWER_KEY_*; a mask has the number after its key
	keyEthType     = 8
	keyIPv4Dst     = 12
	keyIPv6Dst     = 16
	keyVLANID      = 23
	keyVLANEthType = 25
	keyTTL         = 75

	flagSkipHW = 1 << 0
	flagSkipSW = 1 << 1
	flagInHW   = 1 << 2
)

// A place says where a filter is. A zero handle stands for all filters of the
// priority, and a zero priority for the whole chain.
type place struct {
	chain    uint32
	priority int
	handle   uint32
}

// A filter is what a rule matches and does. Zero fields match anything.
type filter struct {
	place
	family   routes.Family
	dst      netip.Prefix
	dstMAC   net.HardwareAddr
	expiring bool // TTL 0 or 1
	actions  nlattr.Attrs
}

// about returns a request about the filters at a place of the ingress port.
func (s *Ruleset) about(at place, protocol uint16, attributes ...nlattr.Attrs) []byte {
	header := rtnl.TcMsg{
		Ifindex: uint32(s.config.Ingress), Handle: at.handle, Parent: rtnl.IngressFilter,
		Info: uint32(at.priority)<<16 | uint32(binary.NativeEndian.Uint16(bigEndian16(protocol))),
	}
	return slices.Concat(header.Bytes(), nlattr.Uint(unix.TCA_CHAIN, at.chain), slices.Concat(attributes...))
}

var etherTypes = map[routes.Family]uint16{routes.IPv4: unix.ETH_P_IP, routes.IPv6: unix.ETH_P_IPV6}

func (s *Ruleset) newFilter(f filter) []byte {
	protocol := cmp.Or(etherTypes[f.family], unix.ETH_P_ALL)
	options := []nlattr.Attrs{nlattr.Uint(flowerFlags, s.layout.flags), nlattr.Nest(flowerAct, f.actions)}
	if vlan := s.config.IngressVLAN; vlan != 0 {
		options = append(options, nlattr.Uint(keyVLANID, uint16(vlan)), nlattr.Bytes(keyVLANEthType, bigEndian16(protocol)))
		protocol = unix.ETH_P_8021Q
	}
	if protocol != unix.ETH_P_ALL {
		options = append(options, nlattr.Bytes(keyEthType, bigEndian16(protocol)))
	}
	if f.dstMAC != nil {
		options = append(options, nlattr.Bytes(keyEthDst, f.dstMAC))
	}
	if f.expiring {
		options = append(options, nlattr.Uint(keyTTL, uint8(0)), nlattr.Uint(keyTTL+1, uint8(0xfe)))
	}
	if addr := f.dst.Addr(); f.dst.Bits() > 0 {
		key := uint16(keyIPv4Dst)
		if addr.Is6() {
			key = keyIPv6Dst
		}
		options = append(options, nlattr.Bytes(key, addr.AsSlice()), nlattr.Bytes(key+1, net.CIDRMask(f.dst.Bits(), addr.BitLen())))
	}
	return s.about(f.place, protocol, nlattr.String(unix.TCA_KIND, "flower"), nlattr.Nest(unix.TCA_OPTIONS, options...))
}

func bigEndian16(v uint16) []byte { return binary.BigEndian.AppendUint16(nil, v) }
