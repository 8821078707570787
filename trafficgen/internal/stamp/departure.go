// Package stamp chooses the clock that times probes, and reads its stamps.
package stamp

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// SendFlags returns the SO_TIMESTAMPING flags of a socket that sends probes.
func SendFlags(hardware bool) int {
	// Without TSONLY the stamp comes with a clone of the frame, and a router on
	// veth must then copy the frame before it may lower the TTL.
	const keyed = unix.SOF_TIMESTAMPING_OPT_ID | unix.SOF_TIMESTAMPING_OPT_TSONLY
	if hardware {
		return keyed | unix.SOF_TIMESTAMPING_TX_HARDWARE | unix.SOF_TIMESTAMPING_RAW_HARDWARE
	}
	return keyed | unix.SOF_TIMESTAMPING_TX_SOFTWARE | unix.SOF_TIMESTAMPING_SOFTWARE
}

// A Departure is the time at which a frame left.
type Departure struct {
	Key  uint32 // counts the socket's frames from zero
	Time int64  // nanoseconds
}

// ParseDeparture reads the control messages of one entry of a packet socket's
// error queue. It reports false unless they hold a stamp of the kind asked for.
func ParseDeparture(control []byte, hardware bool) (Departure, bool) {
	const softwareSlot, hardwareSlot = 0, 2
	slot := softwareSlot
	if hardware {
		slot = hardwareSlot
	}

	var d Departure
	keyed := false
	for len(control) >= unix.SizeofCmsghdr {
		header, data, rest, err := unix.ParseOneSocketControlMessage(control)
		if err != nil {
			return Departure{}, false
		}
		switch {
		case header.Level == unix.SOL_SOCKET && header.Type == unix.SCM_TIMESTAMPING:
			if times := view[unix.ScmTimestamping](data); times != nil {
				d.Time = times.Ts[slot].Nano()
			}
		case header.Level == unix.SOL_PACKET && header.Type == unix.PACKET_TX_TIMESTAMP:
			if e := view[unix.SockExtendedErr](data); e != nil && e.Origin == unix.SO_EE_ORIGIN_TIMESTAMPING && e.Info == unix.SCM_TSTAMP_SND {
				d.Key, keyed = e.Data, true
			}
		}
		control = rest
	}
	return d, keyed && d.Time != 0
}

// view returns b as a kernel structure, or nil if it is too short for one.
func view[T any](b []byte) *T {
	if uintptr(len(b)) < unsafe.Sizeof(*new(T)) {
		return nil
	}
	return (*T)(unsafe.Pointer(&b[0]))
}
