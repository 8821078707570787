package packet

import (
	"os"
	"sync/atomic"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// RXHeadroom is where the kernel puts an Ethernet frame in a slot.
const RXHeadroom = 66

// An RXRing receives what arrives at a port, whichever MAC it is for.
type RXRing struct {
	ring
	Stamps Stamps
	next   int
}

// Stamps names the clock by which a ring wants the arrival of frames.
type Stamps int

// While any socket wants software stamps, the kernel takes one of every frame in every namespace.
const (
	NoStamps Stamps = iota
	SoftwareStamps
	HardwareStamps
)

// A Frame is a received frame. Its bytes are the ring's until Release.
type Frame struct {
	Bytes   []byte // without VLAN tag, and cut off if longer than the ring was made for
	Len     int
	VLAN    uint16
	Time    int64 // nanoseconds
	Stamped bool  // Time was taken on arrival and by the clock asked for
}

// OpenRXRing returns a ring for frames of up to maxLen bytes. The number of
// slots is a power of two. It receives nothing until Reset.
func OpenRXRing(index, maxLen, slots int, stamps Stamps) (*RXRing, error) {
	options := []option{
		ringVersion,
		{"PACKET_IGNORE_OUTGOING", unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1},
	}
	if stamps != NoStamps {
		options = append(options, option{"SO_TIMESTAMPING", unix.SOL_SOCKET, unix.SO_TIMESTAMPING, unix.SOF_TIMESTAMPING_RX_SOFTWARE})
	}
	if stamps == HardwareStamps {
		options = append(options, option{"PACKET_TIMESTAMP", unix.SOL_PACKET, unix.PACKET_TIMESTAMP, unix.SOF_TIMESTAMPING_RAW_HARDWARE})
	}
	s, err := newSocket(options...)
	if err != nil {
		return nil, err
	}
	r := &RXRing{Stamps: stamps}
	if r.ring, err = s.mapRing(unix.PACKET_RX_RING, RXHeadroom+maxLen, slots); err == nil {
		err = r.listen(index)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *RXRing) listen(index int) error {
	if err := r.setFilter([]bpf.Instruction{bpf.RetConstant{}}); err != nil {
		return err
	}
	// The kernel withdraws the membership when the socket closes, however we end.
	promiscuous := unix.PacketMreq{Ifindex: int32(index), Type: unix.PACKET_MR_PROMISC}
	if err := unix.SetsockoptPacketMreq(r.fd, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &promiscuous); err != nil {
		return os.NewSyscallError("setsockopt PACKET_ADD_MEMBERSHIP", err)
	}
	return r.bind(index, unix.ETH_P_ALL)
}

func (r *RXRing) setFilter(filter []bpf.Instruction) error {
	raw, err := bpf.Assemble(filter)
	if err != nil {
		return err
	}
	code := make([]unix.SockFilter, len(raw))
	for i, ins := range raw {
		code[i] = unix.SockFilter{Code: ins.Op, Jt: ins.Jt, Jf: ins.Jf, K: ins.K}
	}
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	return os.NewSyscallError("setsockopt SO_ATTACH_FILTER", unix.SetsockoptSockFprog(r.fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &program))
}

// Reset forgets what was received and dropped so far, and from now on takes what filter passes.
func (r *RXRing) Reset(filter []bpf.Instruction) error {
	if err := r.setFilter(filter); err != nil {
		return err
	}
	var f Frame
	for i := 0; i < r.slots && r.Peek(&f); i++ {
		r.Release()
	}
	_, err := r.Drops()
	return err
}

// Peek fills in the oldest frame, and reports whether there is one.
func (r *RXRing) Peek(f *Frame) bool {
	header, slot := r.slot(r.next)
	status := atomic.LoadUint32(&header.Status)
	if status&unix.TP_STATUS_USER == 0 {
		return false
	}
	f.Bytes = slot[header.Mac:][:header.Snaplen]
	f.Len = int(header.Len)
	f.VLAN = header.Vlan_tci & 0xfff
	f.Time = int64(header.Sec)*1e9 + int64(header.Nsec)
	// Without its flag the time is another clock's, or that of the copy into the ring.
	if r.Stamps == HardwareStamps {
		f.Stamped = status&unix.TP_STATUS_TS_RAW_HARDWARE != 0
	} else {
		f.Stamped = status&unix.TP_STATUS_TS_SOFTWARE != 0
	}
	return true
}

// Release gives the oldest frame's slot back to the kernel.
func (r *RXRing) Release() {
	header, _ := r.slot(r.next)
	atomic.StoreUint32(&header.Status, unix.TP_STATUS_KERNEL)
	r.next++
}

// Drops returns the number of frames that found the ring full since the last call.
func (r *RXRing) Drops() (uint64, error) {
	stats, err := unix.GetsockoptTpacketStats(r.fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)
	if err != nil {
		return 0, os.NewSyscallError("getsockopt PACKET_STATISTICS", err)
	}
	return uint64(stats.Drops), nil
}
