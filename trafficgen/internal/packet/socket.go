// Package packet holds the AF_PACKET sockets: a ring to receive, a ring to send
// load, and a plain socket whose frames the kernel stamps as they leave.
//
// None of them blocks or joins Go's poller. Waking a waiter would happen between
// a probe's two timestamps, and so be counted as the router's time.
package packet

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

type socket struct {
	fd int
}

// An option is an integer socket option.
type option struct {
	name             string
	level, id, value int
}

// newSocket returns a socket that receives nothing until it is bound to a protocol.
func newSocket(options ...option) (socket, error) {
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if errors.Is(err, unix.EPERM) {
		return socket{}, fmt.Errorf("a packet socket needs root or CAP_NET_RAW: %w", err)
	} else if err != nil {
		return socket{}, os.NewSyscallError("socket", err)
	}
	for _, o := range options {
		if err := unix.SetsockoptInt(fd, o.level, o.id, o.value); err != nil {
			unix.Close(fd)
			return socket{}, os.NewSyscallError("setsockopt "+o.name, err)
		}
	}
	return socket{fd}, nil
}

func (s socket) bind(index int, protocol uint16) error {
	// Both supported architectures are little-endian.
	addr := &unix.SockaddrLinklayer{Ifindex: index, Protocol: bits.ReverseBytes16(protocol)}
	return os.NewSyscallError("bind", unix.Bind(s.fd, addr))
}

// Close releases the socket.
func (s socket) Close() error { return os.NewSyscallError("close", unix.Close(s.fd)) }

// bypassQdisc sends straight to the driver, so that no queue of the tester's
// drops frames unseen. A token bucket is somebody's wish, and stays in the way.
func bypassQdisc(shaped bool) option {
	o := option{"PACKET_QDISC_BYPASS", unix.SOL_PACKET, unix.PACKET_QDISC_BYPASS, 1}
	if shaped {
		o.value = 0
	}
	return o
}

// Version 3 hands frames over a block at a time, after a timeout; version 2 at once.
var ringVersion = option{"PACKET_VERSION", unix.SOL_PACKET, unix.PACKET_VERSION, unix.TPACKET_V2}

// A ring is a socket with slots that it shares with the kernel.
type ring struct {
	socket
	memory   []byte
	slotSize int
	slots    int // a power of two
}

// mapRing sets up the ring of the given kind, with slots of at least slotSize bytes.
func (s socket) mapRing(kind, slotSize, slots int) (ring, error) {
	r := ring{socket: s, slotSize: 1 << bits.Len(uint(slotSize-1)), slots: slots}
	size := r.slotSize * r.slots
	block := max(r.slotSize, os.Getpagesize())
	req := unix.TpacketReq{
		Block_size: uint32(block), Block_nr: uint32(size / block),
		Frame_size: uint32(r.slotSize), Frame_nr: uint32(r.slots),
	}
	if err := unix.SetsockoptTpacketReq(s.fd, unix.SOL_PACKET, kind, &req); err != nil {
		return r, os.NewSyscallError("setting up a packet ring", err)
	}
	var err error
	r.memory, err = unix.Mmap(s.fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return r, os.NewSyscallError("mmap", err)
}

// slot returns slot i, modulo the ring's size, and the header at its start.
func (r *ring) slot(i int) (*unix.Tpacket2Hdr, []byte) {
	b := r.memory[i&(r.slots-1)*r.slotSize:][:r.slotSize]
	return (*unix.Tpacket2Hdr)(unsafe.Pointer(&b[0])), b
}

// Close releases the ring and its socket.
func (r *ring) Close() error {
	var err error
	if r.memory != nil {
		err = os.NewSyscallError("munmap", unix.Munmap(r.memory))
	}
	return errors.Join(err, r.socket.Close())
}
