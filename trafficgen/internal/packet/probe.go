package packet

import (
	"errors"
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

// An Outcome is what became of a frame that was offered to a port.
type Outcome int

// The outcomes of ProbeSocket.Send.
const (
	Sent    Outcome = iota
	Refused         // the port dropped it
	Busy            // the socket had no room for it
)

// Send offers a frame to the port. Its stamp will carry key; keys rise with every
// frame that is sent or refused.
func (s *ProbeSocket) Send(frame []byte) (key uint32, outcome Outcome, err error) {
	_, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(s.fd), uintptr(unsafe.Pointer(&frame[0])), uintptr(len(frame)), 0, 0, 0)
	switch errno {
	case 0:
		outcome = Sent
	case unix.ENOBUFS:
		outcome = Refused
	case unix.EAGAIN:
		return 0, Busy, nil
	default:
		return 0, Busy, os.NewSyscallError("sending a probe", errno)
	}
	s.nextKey++
	return s.nextKey - 1, outcome, nil
}

// ErrNoStamp says that no stamp is waiting.
var ErrNoStamp = errors.New("no timestamp is waiting")

// Stamp returns the oldest stamp that was not yet read, or ErrNoStamp.
func (s *ProbeSocket) Stamp() (stamp.Departure, error) {
	for {
		msg := unix.Msghdr{Control: &s.control[0]}
		msg.SetControllen(len(s.control))
		_, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(s.fd), uintptr(unsafe.Pointer(&msg)), unix.MSG_ERRQUEUE)
		if errno == unix.EAGAIN {
			return stamp.Departure{}, ErrNoStamp
		} else if errno != 0 {
			return stamp.Departure{}, os.NewSyscallError("reading a timestamp", errno)
		}
		if d, ok := stamp.ParseDeparture(s.control[:msg.Controllen], s.hardware); ok {
			return d, nil
		}
	}
}
