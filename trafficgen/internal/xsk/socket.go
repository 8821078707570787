// Package xsk sends frames through AF_XDP sockets.
package xsk

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	chunkSize = 4096
	// The kernel frees a closed socket's queue from a work queue, a little later.
	rebindTime = 2 * time.Second
)

// A Socket sends on one queue of a port. It receives nothing.
type Socket struct {
	// ZeroCopy is set when the NIC reads frames from our memory. Such a socket
	// sends only while the port has an XDP program: see [EnableXDP].
	ZeroCopy bool

	fd       int
	mappings [][]byte
	umem     []byte // the chunks to send from, then those of the receive queue

	tx          ring[unix.XDPDesc]
	completions ring[uint64]
	head        uint32 // of tx
	batch       int    // the most frames that one system call moves

	frameChunks uint32 // chunks that the longest frame takes
	busy        [ringSize]bool
	nextChunk   uint32
	pending     int
}

// Open binds a socket for frames of up to maxLen bytes, in zero-copy mode if the driver has it.
func Open(index, queue, maxLen int) (*Socket, error) {
	for deadline := time.Now().Add(rebindTime); ; time.Sleep(10 * time.Millisecond) {
		s, err := open(index, queue, maxLen)
		if !errors.Is(err, unix.EBUSY) || time.Now().After(deadline) {
			return s, err
		}
	}
}

func open(index, queue, maxLen int) (*Socket, error) {
	fd, err := unix.Socket(unix.AF_XDP, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	s := &Socket{fd: fd, frameChunks: uint32(maxLen+chunkSize-1) / chunkSize}
	if err = s.registerMemory(); err == nil {
		if err = s.mapRings(); err == nil {
			err = s.bind(index, queue)
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Socket) registerMemory() (err error) {
	if s.umem, err = s.mmap(-1, 0, 2*ringSize*chunkSize, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS); err != nil {
		return err
	}
	reg := unix.XDPUmemReg{Addr: uint64(uintptr(unsafe.Pointer(&s.umem[0]))), Len: uint64(len(s.umem)), Size: chunkSize}
	_, _, errno := unix.Syscall6(unix.SYS_SETSOCKOPT, uintptr(s.fd), unix.SOL_XDP, unix.XDP_UMEM_REG, uintptr(unsafe.Pointer(&reg)), unsafe.Sizeof(reg), 0)
	if errno != 0 {
		return fmt.Errorf("locking %d MiB of memory (see 'ulimit -l'): %w", len(s.umem)>>20, errno)
	}
	return nil
}

func (s *Socket) mapRings() (err error) {
	for _, kind := range []int{unix.XDP_TX_RING, unix.XDP_UMEM_COMPLETION_RING, unix.XDP_UMEM_FILL_RING} {
		if err := unix.SetsockoptInt(s.fd, unix.SOL_XDP, kind, ringSize); err != nil {
			return os.NewSyscallError("setting up a ring", err)
		}
	}
	var offsets unix.XDPMmapOffsets
	size := uint32(unsafe.Sizeof(offsets))
	_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(s.fd), unix.SOL_XDP, unix.XDP_MMAP_OFFSETS, uintptr(unsafe.Pointer(&offsets)), uintptr(unsafe.Pointer(&size)), 0)
	if errno != 0 {
		return os.NewSyscallError("getsockopt XDP_MMAP_OFFSETS", errno)
	}
	if s.tx, err = mapRing[unix.XDPDesc](s, unix.XDP_PGOFF_TX_RING, offsets.Tx); err != nil {
		return err
	}
	if s.completions, err = mapRing[uint64](s, unix.XDP_UMEM_PGOFF_COMPLETION_RING, offsets.Cr); err != nil {
		return err
	}

	// In zero-copy mode the receive queue of the same number takes its buffers from
	// us too. The driver copies each frame up to the stack and reuses the buffer,
	// so one filling lasts.
	fill, err := mapRing[uint64](s, unix.XDP_UMEM_PGOFF_FILL_RING, offsets.Fr)
	if err != nil {
		return err
	}
	for i := range fill.entries {
		fill.entries[i] = uint64(ringSize+i) * chunkSize
	}
	fill.producer.Store(ringSize)
	return nil
}

func (s *Socket) bind(index, queue int) error {
	// Given neither XDP_COPY nor XDP_ZEROCOPY, the kernel tries zero-copy first.
	addr := &unix.SockaddrXDP{Flags: unix.XDP_USE_NEED_WAKEUP, Ifindex: uint32(index), QueueID: uint32(queue)}
	if s.frameChunks > 1 {
		addr.Flags |= unix.XDP_USE_SG
	}
	if err := unix.Bind(s.fd, addr); errors.Is(err, unix.EINVAL) {
		return fmt.Errorf("the port has no such queue, or frames exceed %d bytes on a kernel before 6.6: %w", chunkSize, err)
	} else if err != nil {
		return os.NewSyscallError("bind", err)
	}
	options, err := unix.GetsockoptInt(s.fd, unix.SOL_XDP, unix.XDP_OPTIONS)
	s.ZeroCopy = options&unix.XDP_OPTIONS_ZEROCOPY != 0

	// Copy mode stops after 32 descriptors, unless the kernel is new enough to be asked for more.
	s.batch = ringSize
	if !s.ZeroCopy && unix.SetsockoptInt(s.fd, unix.SOL_XDP, unix.XDP_MAX_TX_SKB_BUDGET, ringSize) != nil {
		s.batch = 32 / int(s.frameChunks)
	}
	return os.NewSyscallError("getsockopt XDP_OPTIONS", err)
}

// Close releases the socket and its memory.
func (s *Socket) Close() error {
	err := os.NewSyscallError("close", unix.Close(s.fd))
	for _, m := range s.mappings {
		err = errors.Join(err, os.NewSyscallError("munmap", unix.Munmap(m)))
	}
	return err
}

// ringSize is the number of entries in each ring, and of chunks in each direction.
const ringSize = 512

// A ring is a queue with one end in the kernel. Its indexes only grow, and wrap.
type ring[T any] struct {
	producer, consumer, flags *atomic.Uint32
	entries                   *[ringSize]T
}

func mapRing[T any](s *Socket, page int64, at unix.XDPRingOffset) (ring[T], error) {
	size := int(at.Desc) + int(unsafe.Sizeof([ringSize]T{}))
	memory, err := s.mmap(s.fd, page, size, unix.MAP_SHARED)
	if err != nil {
		return ring[T]{}, err
	}
	return ring[T]{
		producer: (*atomic.Uint32)(unsafe.Pointer(&memory[at.Producer])),
		consumer: (*atomic.Uint32)(unsafe.Pointer(&memory[at.Consumer])),
		flags:    (*atomic.Uint32)(unsafe.Pointer(&memory[at.Flags])),
		entries:  (*[ringSize]T)(unsafe.Pointer(&memory[at.Desc])),
	}, nil
}

// mmap maps memory that stays until Close.
func (s *Socket) mmap(fd int, offset int64, size, flags int) ([]byte, error) {
	memory, err := unix.Mmap(fd, offset, size, unix.PROT_READ|unix.PROT_WRITE, flags|unix.MAP_POPULATE)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	s.mappings = append(s.mappings, memory)
	return memory, nil
}
