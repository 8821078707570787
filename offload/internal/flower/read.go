package flower

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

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

// dump calls each for every rule of a route.
func (s *Ruleset) dump(each func(at place, flags uint32)) error {
	terse := nlattr.Uint(unix.TCA_DUMP_FLAGS, uint64(dumpTerse<<32|dumpTerse)) // struct nla_bitfield32
	for _, chain := range []uint32{s.layout.ipv4, s.layout.ipv6} {
		err := s.request(unix.RTM_GETTFILTER, unix.NLM_F_DUMP, s.about(place{chain: chain}, 0, terse), func(b []byte) {
			// Each priority starts with a message about itself, which has no flags.
			if flags := nlattr.Attrs(b[rtnl.SizeofTcMsg:]).Get(unix.TCA_OPTIONS, flowerFlags); flags != nil {
				header := rtnl.ParseTcMsg(b)
				each(place{chain, int(header.Info >> 16), header.Handle}, uint32(flags.Uint()))
			}
		})
		if err != nil {
			return fmt.Errorf("reading the flower rules: %w", err)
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
	var stats nlattr.Attrs
	which := nlattr.Nest(unix.TCA_ROOT_TAB, nlattr.Nest(firstAction, nlattr.String(actKind, "mirred"), nlattr.Uint(actIndex, s.index)))
	err := s.request(unix.RTM_GETACTION, 0, append(make([]byte, sizeofTcaMsg), which...), func(b []byte) {
		stats = slices.Clone(nlattr.Attrs(b[sizeofTcaMsg:]).Get(unix.TCA_ROOT_TAB, firstAction, actStats))
	})
	if err != nil {
		return 0, fmt.Errorf("reading the flower rules' counter: %w", err)
	}
	all, inHardware, err := packets(stats)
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
