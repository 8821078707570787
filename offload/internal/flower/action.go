package flower

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/nlattr"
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
func action(kind string, options ...nlattr.Attrs) nlattr.Attrs {
	return append(nlattr.String(actKind, kind), nlattr.Nest(actOptions, options...)...)
}

// inOrder numbers actions, as a rule lists them.
func inOrder(actions ...nlattr.Attrs) (list nlattr.Attrs) {
	for i, a := range actions {
		list = append(list, nlattr.Nest(uint16(i+1), a)...)
	}
	return list
}

// parameters returns the fields of tc_gen, followed by the action's own.
func parameters(index, verdict uint32, own ...uint32) (b []byte) {
	for _, field := range append([]uint32{index, 0, verdict, 0, 0}, own...) {
		b = binary.NativeEndian.AppendUint32(b, field)
	}
	return b
}

func conclude(verdict uint32) nlattr.Attrs {
	return inOrder(action("gact", nlattr.Bytes(actionParms, parameters(0, verdict))))
}

// forwarding returns what a router does to a frame, in the order that mlx5 needs.
func (s *Ruleset) forwarding(family routes.Family, nextHop [6]byte) nlattr.Attrs {
	key := hop{family, nextHop}
	if actions, ok := s.actions[key]; ok {
		return actions
	}
	actions := []nlattr.Attrs{rewrite(s.index+uint32(len(s.actions)), family, nextHop, s.config.EgressMAC)}
	if family == routes.IPv4 {
		actions = append(actions, action("csum", nlattr.Bytes(csumParms, parameters(s.index, verdictPipe, csumIPv4Header))))
	}
	if from, to := s.config.IngressVLAN, s.config.EgressVLAN; from != to {
		actions = append(actions, retag(s.index, from, to))
	}
	redirect := parameters(s.index, verdictStolen, egressRedirect, uint32(s.config.Egress))
	s.actions[key] = inOrder(append(actions, action("mirred", nlattr.Bytes(actionParms, redirect)))...)
	return s.actions[key]
}

// An edit sets, or adds to, the bits of a 32-bit word that keep does not cover.
type edit struct {
	header, command uint16
	offset          uint32
	keep, value     [4]byte
}

// rewrite sets both MACs and decrements the TTL. It adds 0xff to that byte alone,
// because mlx5 takes a change to the rest of its word for a rewritten header.
func rewrite(index uint32, family routes.Family, dst, src [6]byte) nlattr.Attrs {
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
	var keys []nlattr.Attrs
	for _, e := range edits {
		var unused [12]byte // at, offmask and shift
		selector = slices.Concat(selector, e.keep[:], e.value[:], binary.NativeEndian.AppendUint32(nil, e.offset), unused[:])
		keys = append(keys, nlattr.Nest(peditKeyEx, nlattr.Uint(peditHeader, e.header), nlattr.Uint(peditCommand, e.command)))
	}
	return action("pedit", nlattr.Bytes(peditParmsEx, selector), nlattr.Nest(peditKeysEx, keys...))
}

// retag moves a frame between two different VLANs, of which one may be 0, for none.
func retag(index uint32, from, to int) nlattr.Attrs {
	if to == 0 {
		return action("vlan", nlattr.Bytes(actionParms, parameters(index, verdictPipe, vlanPop)))
	}
	operation := uint32(vlanModify)
	if from == 0 {
		operation = vlanPush
	}
	return action("vlan", nlattr.Bytes(actionParms, parameters(index, verdictPipe, operation)),
		nlattr.Uint(vlanID, uint16(to)), nlattr.Bytes(vlanProtocol, bigEndian16(unix.ETH_P_8021Q)))
}
