package rtnl

import (
	"errors"
	"fmt"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// From linux/if_link.h and linux/rtnetlink.h.
const (
	rtmSetStats      = 95
	sizeofIfStatsMsg = 12

	statsLinkOffload = 4 // IFLA_STATS_LINK_OFFLOAD_XSTATS, which nests the next three
	offloadCPUHit    = 1
	offloadInfo      = 2
	offloadL3        = 3

	infoRequested = 1
	infoUsed      = 2
	statsSetL3    = 2 // IFLA_STATS_SET_OFFLOAD_XSTATS_L3_STATS
)

// OffloadStats are the counters of a port whose device forwards by itself.
type OffloadStats struct {
	HasCPUHit bool
	CPUHit    uint64 // frames received that reached the CPU

	L3Requested   bool
	HasL3         bool   // a driver has taken the request up
	L3Transmitted uint64 // packets that the device routed out of the port
}

// OffloadStats reads what the port has of them.
func (c *Conn) OffloadStats(ifindex int) (s OffloadStats, err error) {
	answers, err := c.executeStats(unix.RTM_GETSTATS, 0, ifindex, 1<<(statsLinkOffload-1), nil)
	if err == nil && (len(answers) != 1 || len(answers[0].Data) < sizeofIfStatsMsg) {
		err = errors.New("the kernel did not answer")
	}
	if err != nil {
		return s, fmt.Errorf("reading offload statistics: %w", err)
	}
	offload := attribute(answers[0].Data[sizeofIfStatsMsg:], statsLinkOffload)
	// Both structures begin with the packets received and those transmitted.
	if stats := attribute(offload, offloadCPUHit); len(stats) >= 16 {
		s.HasCPUHit, s.CPUHit = true, native.Uint64(stats)
	}
	if stats := attribute(offload, offloadL3); len(stats) >= 16 {
		s.L3Transmitted = native.Uint64(stats[8:])
	}
	info := attribute(attribute(offload, offloadInfo), offloadL3)
	s.L3Requested = string(attribute(info, infoRequested)) == "\x01"
	s.HasL3 = string(attribute(info, infoUsed)) == "\x01"
	return s, nil
}

// RequestL3Stats asks the port's device to count what it routes, or to stop.
// Before Linux 5.18 the error is errors.ErrUnsupported.
func (c *Conn) RequestL3Stats(ifindex int, on bool) error {
	value := []byte{0, 0, 0, 0} // one byte, padded
	if on {
		value[0] = 1
	}
	if _, err := c.executeStats(rtmSetStats, netlink.Acknowledge, ifindex, 0, append(appendAttrHeader(nil, statsSetL3, 1), value...)); err != nil {
		return fmt.Errorf("switching hardware L3 statistics: %w", err)
	}
	return nil
}

func (c *Conn) executeStats(kind netlink.HeaderType, flags netlink.HeaderFlags, ifindex int, filter uint32, attrs []byte) ([]netlink.Message, error) {
	header := native.AppendUint32(native.AppendUint32(make([]byte, 4), uint32(ifindex)), filter)
	return c.conn.Execute(netlink.Message{
		Header: netlink.Header{Type: kind, Flags: netlink.Request | flags},
		Data:   append(header, attrs...),
	})
}

// attribute returns the value of the first attribute of that kind, or nil.
func attribute(b []byte, kind uint16) []byte {
	for k, value := range attributes(b) {
		if k&^unix.NLA_F_NESTED == kind {
			return value
		}
	}
	return nil
}
