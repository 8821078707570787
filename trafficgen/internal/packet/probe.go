package packet

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/trafficgen/internal/port"
	"github.com/fwdbench/fwdbench/trafficgen/internal/stamp"
)

// A ProbeSocket sends single frames and reports when each one left.
type ProbeSocket struct {
	socket
	hardware bool
	nextKey  uint32
	control  [256]byte
}

// OpenProbeSocket returns a socket that sends on p.
func OpenProbeSocket(p port.Port, hardwareStamps bool) (*ProbeSocket, error) {
	s, err := newSocket(
		bypassQdisc(p.Shaped),
		option{"SO_TIMESTAMPING", unix.SOL_SOCKET, unix.SO_TIMESTAMPING, stamp.SendFlags(hardwareStamps)},
	)
	if err != nil {
		return nil, err
	}
	if err := s.bind(p.Index, 0); err != nil {
		s.Close()
		return nil, err
	}
	return &ProbeSocket{socket: s, hardware: hardwareStamps}, nil
}

// Send offers a frame to the port, and reports whether it counts as sent. Its stamp
// will carry key; keys rise with every frame that the port sends or refuses.
func (s *ProbeSocket) Send(frame []byte, refusalIsLoss bool) (key uint32, sent bool, err error) {
	_, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(s.fd), uintptr(unsafe.Pointer(&frame[0])), uintptr(len(frame)), 0, 0, 0)
	switch errno {
	case 0, unix.ENOBUFS:
		s.nextKey++
		return s.nextKey - 1, errno == 0 || refusalIsLoss, nil
	case unix.EAGAIN: // the socket had no room for it
		return 0, false, nil
	}
	return 0, false, os.NewSyscallError("sending a probe", errno)
}

// Stamp returns the oldest stamp that was not yet read, and reports whether there was one.
func (s *ProbeSocket) Stamp() (stamp.Departure, bool, error) {
	for {
		msg := unix.Msghdr{Control: &s.control[0]}
		msg.SetControllen(len(s.control))
		_, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(s.fd), uintptr(unsafe.Pointer(&msg)), unix.MSG_ERRQUEUE)
		if errno == unix.EAGAIN {
			return stamp.Departure{}, false, nil
		} else if errno != 0 {
			return stamp.Departure{}, false, os.NewSyscallError("reading a timestamp", errno)
		}
		if d, ok := stamp.ParseDeparture(s.control[:msg.Controllen], s.hardware); ok {
			return d, true, nil
		}
	}
}
