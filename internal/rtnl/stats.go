package rtnl

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/nlattr"
)

// OffloadStats are the counters of a port whose device forwards by itself.
type OffloadStats struct {
	HasCPUHit bool
	CPUHit    uint64 // frames received that reached the CPU

	L3Requested   bool
	HasL3         bool   // a driver has taken the request up
	L3Transmitted uint64 // packets that the device routed out of the port
}

// ReadOffloadStats reads what the port has of them.
func ReadOffloadStats(ifindex int) (s OffloadStats, err error) {
	header := statsHeader(ifindex, 1<<(unix.IFLA_STATS_LINK_OFFLOAD_XSTATS-1))
	answers, err := execute(unix.RTM_GETSTATS, 0, header)
	if err == nil && len(answers) != 1 {
		err = errors.New("the kernel did not answer")
	}
	if err != nil {
		return s, fmt.Errorf("reading offload statistics: %w", err)
	}
	offload := nlattr.Attrs(answers[0][len(header):]).Get(unix.IFLA_STATS_LINK_OFFLOAD_XSTATS)
	// Both structures begin with the packets received and those transmitted.
	if stats := offload.Get(unix.IFLA_OFFLOAD_XSTATS_CPU_HIT); len(stats) >= 16 {
		s.HasCPUHit, s.CPUHit = true, native.Uint64(stats)
	}
	if stats := offload.Get(unix.IFLA_OFFLOAD_XSTATS_L3_STATS); len(stats) >= 16 {
		s.L3Transmitted = native.Uint64(stats[8:])
	}
	info := offload.Get(unix.IFLA_OFFLOAD_XSTATS_HW_S_INFO, unix.IFLA_OFFLOAD_XSTATS_L3_STATS)
	s.L3Requested = info.Uint(unix.IFLA_OFFLOAD_XSTATS_HW_S_INFO_REQUEST) == 1
	s.HasL3 = info.Uint(unix.IFLA_OFFLOAD_XSTATS_HW_S_INFO_USED) == 1
	return s, nil
}

// RequestL3Stats asks the port's device to count what it routes, or to stop.
// Before Linux 5.18 the error is errors.ErrUnsupported.
func RequestL3Stats(ifindex int, on bool) error {
	const setL3 = 2             // IFLA_STATS_SET_OFFLOAD_XSTATS_L3_STATS
	value := []byte{0, 0, 0, 0} // one byte, padded
	if on {
		value[0] = 1
	}
	if _, err := execute(unix.RTM_SETSTATS, 0, append(appendAttrHeader(statsHeader(ifindex, 0), setL3, 1), value...)); err != nil {
		return fmt.Errorf("switching hardware L3 statistics: %w", err)
	}
	return nil
}

// statsHeader returns a struct if_stats_msg.
func statsHeader(ifindex int, filter uint32) []byte {
	return native.AppendUint32(native.AppendUint32(make([]byte, 4), uint32(ifindex)), filter)
}
