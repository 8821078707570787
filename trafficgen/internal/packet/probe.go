package packet

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/trafficgen/internal/port"
	"github.com/fwdbench/fwdbench/trafficgen/internal/stamp"
)

// A Socket sends single frames.
type Socket struct{ socket }

// OpenSocket returns a socket that sends on the port with that index.
func OpenSocket(index int) (*Socket, error) {
	s, err := openSending(index, bypassQdisc(false))
	return &Socket{s}, err
}

// Send offers a frame to the port, and reports whether that had room for it.
func (s *Socket) Send(frame []byte) (bool, error) {
	switch errno := s.send(frame); errno {
	case 0, unix.ENOBUFS, unix.EAGAIN:
		return errno == 0, nil
	default:
		return false, os.NewSyscallError("sending", errno)
	}
}

func openSending(index int, options ...option) (socket, error) {
	s, err := newSocket(options...)
	if err == nil {
		if err = s.bind(index, 0); err != nil {
			s.Close()
		}
	}
	return s, err
}

func (s socket) send(frame []byte) unix.Errno {
	_, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(s.fd), uintptr(unsafe.Pointer(&frame[0])), uintptr(len(frame)), 0, 0, 0)
	return errno
}

// A ProbeSocket sends single frames and reports when each one left.
type ProbeSocket struct {
	socket
	hardware bool
	nextKey  uint32
	control  [256]byte
}

// OpenProbeSocket returns a socket that sends on p.
func OpenProbeSocket(p port.Port, hardwareStamps bool) (*ProbeSocket, error) {
	s, err := openSending(p.Index,
		bypassQdisc(p.Shaped),
		option{"SO_TIMESTAMPING", unix.SOL_SOCKET, unix.SO_TIMESTAMPING, stamp.SendFlags(hardwareStamps)},
	)
	if err != nil {
		return nil, err
	}
	return &ProbeSocket{socket: s, hardware: hardwareStamps}, nil
}

// Send offers a frame to the port, and reports whether it counts as sent. Its stamp
// will carry key; keys rise with every frame that the port sends or refuses.
func (s *ProbeSocket) Send(frame []byte, refusalIsLoss bool) (key uint32, sent bool, err error) {
	errno := s.send(frame)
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
