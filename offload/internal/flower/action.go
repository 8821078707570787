package flower

import (
	"encoding/binary"
	"slices"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/offload/routes"
)

// From linux/pkt_cls.h and linux/tc_act/.
const (
	actKind    = 1 // TCA_ACT_*
	actOptions = 2
	actIndex   = 3
	actStats   = 4

	actionParms  = 2 // TCA_GACT_PARMS, TCA_MIRRED_PARMS and TCA_VLAN_PARMS
	csumParms    = 1
	vlanID       = 3
	vlanProtocol = 4

	peditParmsEx = 4
	peditKeysEx  = 5
	peditKeyEx   = 6 // which nests the next two
	peditHeader  = 1
	peditCommand = 2

	headerEth  = 1
	headerIPv4 = 2
	headerIPv6 = 3
	commandSet = 0
	commandAdd = 1

	verdictPass      = 0
	verdictPipe      = 3
	verdictStolen    = 4
	verdictTrap      = 8
	verdictGotoChain = 2 << 28

	csumIPv4Header = 1
	egressRedirect = 1

	vlanPop    = 1
	vlanPush   = 2
	vlanModify = 3
)

// An action with an index is shared: the first rule to name it makes it, the
// others bind to it, and it goes with the last. That saves most of a rule's memory,
// and gives all rules one counter.
type action struct {
	kind    string
	options func(*netlink.AttributeEncoder)
}

func encodeActions(actions []action) func(*netlink.AttributeEncoder) error {
	return func(ae *netlink.AttributeEncoder) error {
		for i, a := range actions {
			ae.Nested(uint16(i+1), func(ae *netlink.AttributeEncoder) error {
				ae.String(actKind, a.kind)
				ae.Nested(actOptions, func(ae *netlink.AttributeEncoder) error {
					a.options(ae)
					return nil
				})
				return nil
			})
		}
		return nil
	}
}

// parameters returns the fields of tc_gen, followed by the action's own.
func parameters(index, verdict uint32, own ...uint32) (b []byte) {
	for _, field := range append([]uint32{index, 0, verdict, 0, 0}, own...) {
		b = binary.NativeEndian.AppendUint32(b, field)
	}
	return b
}

func plain(kind string, attribute uint16, parameters []byte) action {
	return action{kind, func(ae *netlink.AttributeEncoder) { ae.Bytes(attribute, parameters) }}
}

func conclude(verdict uint32) action { return plain("gact", actionParms, parameters(0, verdict)) }

// forwarding returns what a router does to a frame, in the order that mlx5 needs.
func (s *Ruleset) forwarding(family routes.Family, nextHop [6]byte) []action {
	key := hop{family, nextHop}
	if actions, ok := s.actions[key]; ok {
		return actions
	}
	actions := []action{rewrite(s.index+uint32(len(s.actions)), family, nextHop, s.config.EgressMAC)}
	if family == routes.IPv4 {
		actions = append(actions, plain("csum", csumParms, parameters(s.index, verdictPipe, csumIPv4Header)))
	}
	if from, to := s.config.IngressVLAN, s.config.EgressVLAN; from != to {
		actions = append(actions, retag(s.index, from, to))
	}
	actions = append(actions, plain("mirred", actionParms, parameters(s.index, verdictStolen, egressRedirect, uint32(s.config.Egress))))
	s.actions[key] = actions
	return actions
}

// An edit sets, or adds to, the bits of a 32-bit word that keep does not cover.
type edit struct {
	header, command uint16
	offset          uint32
	keep, value     [4]byte
}

// rewrite sets both MACs and decrements the TTL. It adds 0xff to that byte alone,
// because mlx5 takes a change to the rest of its word for a rewritten header.
func rewrite(index uint32, family routes.Family, dst, src [6]byte) action {
	edits := []edit{ // cut up as tc does it, which is what drivers are tested with
		{headerEth, commandSet, 0, [4]byte{}, [4]byte(dst[:4])},
		{headerEth, commandSet, 4, [4]byte{0, 0, 0xff, 0xff}, [4]byte{dst[4], dst[5], 0, 0}},
		{headerEth, commandSet, 4, [4]byte{0xff, 0xff, 0, 0}, [4]byte{0, 0, src[0], src[1]}},
		{headerEth, commandSet, 8, [4]byte{}, [4]byte(src[2:])},
	}
	ttl := edit{headerIPv4, commandAdd, 8, [4]byte{0, 0xff, 0xff, 0xff}, [4]byte{0: 0xff}}
	if family == routes.IPv6 {
		ttl = edit{headerIPv6, commandAdd, 4, [4]byte{0xff, 0xff, 0xff, 0}, [4]byte{3: 0xff}}
	}
	edits = append(edits, ttl)

	selector := append(parameters(index, verdictPipe), byte(len(edits)), 0, 0, 0) // struct tc_pedit_sel
	for _, e := range edits {
		var unused [12]byte // at, offmask and shift
		selector = slices.Concat(selector, e.keep[:], e.value[:], binary.NativeEndian.AppendUint32(nil, e.offset), unused[:])
	}
	return action{"pedit", func(ae *netlink.AttributeEncoder) {
		ae.Bytes(peditParmsEx, selector)
		ae.Nested(peditKeysEx, func(ae *netlink.AttributeEncoder) error {
			for _, e := range edits {
				ae.Nested(peditKeyEx, func(ae *netlink.AttributeEncoder) error {
					ae.Uint16(peditHeader, e.header)
					ae.Uint16(peditCommand, e.command)
					return nil
				})
			}
			return nil
		})
	}}
}

// retag moves a frame between two different VLANs, of which one may be 0, for none.
func retag(index uint32, from, to int) action {
	if to == 0 {
		return plain("vlan", actionParms, parameters(index, verdictPipe, vlanPop))
	}
	operation := uint32(vlanModify)
	if from == 0 {
		operation = vlanPush
	}
	return action{"vlan", func(ae *netlink.AttributeEncoder) {
		ae.Bytes(actionParms, parameters(index, verdictPipe, operation))
		ae.Uint16(vlanID, uint16(to))
		ae.Bytes(vlanProtocol, bigEndian16(unix.ETH_P_8021Q))
	}}
}
