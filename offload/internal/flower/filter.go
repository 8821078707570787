package flower

import (
	"encoding/binary"
	"net"
	"net/netip"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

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
	actions  []action
}

// request returns a message about the filters at a place of the ingress port.
func (s *Ruleset) request(kind netlink.HeaderType, at place, protocol uint16, more func(*netlink.AttributeEncoder)) (netlink.Message, error) {
	ae := netlink.NewAttributeEncoder()
	ae.Uint32(unix.TCA_CHAIN, at.chain)
	if more != nil {
		more(ae)
	}
	attributes, err := ae.Encode()
	header := rtnl.TcMsg{
		Ifindex: uint32(s.config.Ingress), Handle: at.handle, Parent: rtnl.IngressFilter,
		Info: uint32(at.priority)<<16 | uint32(binary.NativeEndian.Uint16(bigEndian16(protocol))),
	}
	return netlink.Message{
		Header: netlink.Header{Type: kind, Flags: netlink.Request},
		Data:   append(header.Bytes(), attributes...),
	}, err
}

func (s *Ruleset) newFilter(f filter) (netlink.Message, error) {
	ip := uint16(unix.ETH_P_ALL)
	switch f.family {
	case routes.IPv4:
		ip = unix.ETH_P_IP
	case routes.IPv6:
		ip = unix.ETH_P_IPV6
	}
	outer := ip
	if s.config.IngressVLAN != 0 {
		outer = unix.ETH_P_8021Q
	}
	m, err := s.request(unix.RTM_NEWTFILTER, f.place, outer, func(ae *netlink.AttributeEncoder) {
		ae.String(unix.TCA_KIND, "flower")
		ae.Nested(unix.TCA_OPTIONS, func(ae *netlink.AttributeEncoder) error {
			ae.Uint32(flowerFlags, s.layout.flags)
			if outer != unix.ETH_P_ALL {
				ae.Bytes(keyEthType, bigEndian16(outer))
			}
			if outer != ip {
				ae.Uint16(keyVLANID, uint16(s.config.IngressVLAN))
				ae.Bytes(keyVLANEthType, bigEndian16(ip))
			}
			f.encodeMatch(ae)
			ae.Nested(flowerAct, encodeActions(f.actions))
			return nil
		})
	})
	m.Header.Flags |= netlink.Create | netlink.Excl
	return m, err
}

func (f filter) encodeMatch(ae *netlink.AttributeEncoder) {
	if f.dstMAC != nil {
		ae.Bytes(keyEthDst, f.dstMAC)
	}
	if f.expiring {
		ae.Uint8(keyTTL, 0)
		ae.Uint8(keyTTL+1, 0xfe)
	}
	if f.dst.Bits() > 0 {
		key := uint16(keyIPv4Dst)
		if f.family == routes.IPv6 {
			key = keyIPv6Dst
		}
		ae.Bytes(key, f.dst.Addr().AsSlice())
		ae.Bytes(key+1, net.CIDRMask(f.dst.Bits(), f.dst.Addr().BitLen()))
	}
}

func bigEndian16(v uint16) []byte { return binary.BigEndian.AppendUint16(nil, v) }
