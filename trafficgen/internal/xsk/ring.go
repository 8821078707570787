package xsk

import (
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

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
