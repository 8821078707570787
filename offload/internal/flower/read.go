package flower

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/nlattr"
	"github.com/fwdbench/fwdbench/internal/rtnl"
)

const (
	dumpTerse      = 1 // TCA_DUMP_FLAGS_TERSE: flags and counters, without keys
	sizeofTcaMsg   = 4
	firstAction    = 1
	statsBasic     = 1 // TCA_STATS_*
	statsBasicHW   = 7
	statsPackets64 = 8
	packetsInBasic = 8 // offset in struct gnet_stats_basic
)

// dump visits the routes' rules.
func (s *Ruleset) dump(visit func(at place, flags uint32)) error {
	for _, chain := range []uint32{s.layout.ipv4, s.layout.ipv6} {
		if err := s.dumpChain(chain, visit); err != nil {
			return fmt.Errorf("reading the flower rules: %w", err)
		}
	}
	return nil
}

func (s *Ruleset) dumpChain(chain uint32, visit func(place, uint32)) error {
	request, err := s.request(unix.RTM_GETTFILTER, place{chain: chain}, 0, func(ae *netlink.AttributeEncoder) {
		ae.Uint64(unix.TCA_DUMP_FLAGS, dumpTerse<<32|dumpTerse) // struct nla_bitfield32
	})
	if err != nil {
		return err
	}
	request.Header.Flags |= netlink.Dump
	if _, err := s.conn.Send(request); err != nil {
		return err
	}
	for m, err := range s.conn.ReceiveIter() {
		if err != nil {
			return err
		}
		if m.Header.Type != unix.RTM_NEWTFILTER || len(m.Data) < rtnl.SizeofTcMsg {
			continue
		}
		// Each priority starts with a message about itself, which has no flags.
		if flags := nlattr.Attrs(m.Data[rtnl.SizeofTcMsg:]).Get(unix.TCA_OPTIONS, flowerFlags); len(flags) == 4 {
			header := rtnl.ParseTcMsg(m.Data)
			visit(place{chain, int(header.Info >> 16), header.Handle}, binary.NativeEndian.Uint32(flags))
		}
	}
	return nil
}

// Redirected counts the frames that the rules have sent on. In software that is
// one request, however many they are. A device's counters reach the kernel only
// when their rule is dumped.
func (s *Ruleset) Redirected() (int64, error) {
	if s.config.Hardware {
		if err := s.dump(func(place, uint32) {}); err != nil {
			return 0, err
		}
	}
	ae := netlink.NewAttributeEncoder()
	ae.Nested(unix.TCA_ROOT_TAB, func(ae *netlink.AttributeEncoder) error {
		ae.Nested(firstAction, func(ae *netlink.AttributeEncoder) error {
			ae.String(actKind, "mirred")
			ae.Uint32(actIndex, s.index)
			return nil
		})
		return nil
	})
	attributes, err := ae.Encode()
	if err != nil {
		return 0, err
	}
	answers, err := s.conn.Execute(netlink.Message{
		Header: netlink.Header{Type: unix.RTM_GETACTION, Flags: netlink.Request},
		Data:   slices.Concat(make([]byte, sizeofTcaMsg), attributes),
	})
	if err != nil {
		return 0, fmt.Errorf("reading the flower rules' counter: %w", asRefusal(err))
	}
	if len(answers) != 1 || len(answers[0].Data) < sizeofTcaMsg {
		return 0, errors.New("the kernel's answer about the flower rules' counter is malformed")
	}
	all, inHardware, err := packets(nlattr.Attrs(answers[0].Data[sizeofTcaMsg:]).Get(unix.TCA_ROOT_TAB, firstAction, actStats))
	if s.config.Hardware {
		return inHardware, err
	}
	return all - inHardware, err
}

// packets reads an action's statistics. Each count has 32 bits, and is followed
// by a wider one once it has outgrown them.
func packets(stats nlattr.Attrs) (all, inHardware int64, err error) {
	var latest *int64
	for kind, b := range stats.All() {
		switch {
		case (kind == statsBasic || kind == statsBasicHW) && len(b) >= packetsInBasic+4:
			if latest = &all; kind == statsBasicHW {
				latest = &inHardware
			}
			*latest = int64(binary.NativeEndian.Uint32(b[packetsInBasic:]))
		case kind == statsPackets64 && latest != nil:
			*latest = int64(b.Uint())
		}
	}
	if latest == nil {
		return 0, 0, errors.New("the kernel gave no packet count for the flower rules")
	}
	return all, inHardware, nil
}
