package packet

import (
	"encoding/binary"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/trafficgen/internal/frame"
	"github.com/fwdbench/fwdbench/trafficgen/internal/port"
)

const (
	// A slot holds the ring's header, a virtio header and the frame.
	vnetOffset  = unix.SizeofTpacket2Hdr
	vnetLen     = 10
	vnetHdrLen  = vnetOffset + 2 // where the virtio header has hdr_len
	frameOffset = vnetOffset + vnetLen

	txSlots = 1024
)

// A TXRing sends batches of frames with one system call each.
type TXRing struct {
	ring
	head, tail    int // the kernel has the slots from tail up to head
	window        int // the most frames to write for one call
	refusalIsLoss bool
}

// OpenTXRing returns a ring that sends frames of up to maxLen bytes on p.
func OpenTXRing(p port.Port, maxLen int) (*TXRing, error) {
	s, err := newSocket(
		ringVersion,
		bypassQdisc(p.Shaped),
		// With hdr_len set to the frame's length the kernel copies it in one piece,
		// which costs less than pinning the slot's page and pulling headers from it.
		option{"PACKET_VNET_HDR", unix.SOL_PACKET, unix.PACKET_VNET_HDR, 1},
		// The kernel lowers this to its limit.
		option{"SO_SNDBUF", unix.SOL_SOCKET, unix.SO_SNDBUF, txSlots * (maxLen + 512)},
	)
	if err != nil {
		return nil, err
	}
	r := &TXRing{window: txSlots, refusalIsLoss: p.RefusalIsLoss()}
	if r.ring, err = s.mapRing(unix.PACKET_TX_RING, frameOffset+maxLen, txSlots); err == nil {
		err = s.bind(p.Index, 0)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Send offers up to n frames of a stream, from number first on, and returns how
// many count as sent. That is fewer when the ring or the port has no room.
func (r *TXRing) Send(stream *frame.Stream, first uint64, n int) (int, error) {
	n = min(n, r.window, r.slots-r.pending())
	for i := range n {
		header, slot := r.slot(r.head + i)
		length := stream.Write(slot[frameOffset:], first+uint64(i))
		binary.NativeEndian.PutUint16(slot[vnetHdrLen:], uint16(length))
		header.Len = uint32(vnetLen + length)
		// No barrier is needed: only the call below makes the kernel look.
		header.Status = unix.TP_STATUS_SEND_REQUEST
	}
	_, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(r.fd), 0, 0, unix.MSG_DONTWAIT, 0, 0)

	sent := r.withdraw(n)
	r.head += sent
	// Whatever follows a refused frame was written in vain, and refusals come in crowds.
	if r.window = min(2*r.window, txSlots); sent < n {
		r.window = sent + 1
	}
	switch {
	case errno == unix.ENOBUFS && r.refusalIsLoss:
		return sent + 1, nil
	case errno == 0 || errno == unix.ENOBUFS || errno == unix.EAGAIN:
		return sent, nil
	}
	return sent, os.NewSyscallError("sending load", errno)
}

// withdraw takes back those of the n newest slots that the kernel did not get
// past, and returns the number of the others. The kernel stops at the first frame
// that fails, and starts with that slot the next time.
func (r *TXRing) withdraw(n int) int {
	for ; n > 0; n-- {
		header, _ := r.slot(r.head + n - 1)
		if atomic.LoadUint32(&header.Status)&(unix.TP_STATUS_SEND_REQUEST|unix.TP_STATUS_WRONG_FORMAT) == 0 {
			break
		}
		header.Status = unix.TP_STATUS_AVAILABLE
	}
	return n
}

// Flush returns the number of frames that count as sent but have yet to leave.
func (r *TXRing) Flush() (int, error) { return r.pending(), nil }

func (r *TXRing) pending() int {
	for ; r.tail < r.head; r.tail++ {
		if header, _ := r.slot(r.tail); atomic.LoadUint32(&header.Status)&unix.TP_STATUS_SENDING != 0 {
			break
		}
	}
	return r.head - r.tail
}
