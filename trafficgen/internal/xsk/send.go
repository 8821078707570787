package xsk

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/trafficgen/internal/frame"
)

// Send queues up to n frames of a stream, from number first on, and returns how
// many. That is fewer when the kernel still holds the memory for the next one.
func (s *Socket) Send(stream *frame.Stream, first uint64, n int) (int, error) {
	n = min(n, s.batch)
	if s.pending == 0 {
		s.nextChunk = 0 // the chunks used last are still in the cache
	}
	sent := 0
	for ; sent < n && s.findRoom(); sent++ {
		left := stream.Write(s.umem[s.nextChunk*chunkSize:], first+uint64(sent))
		for ; left > chunkSize; left -= chunkSize {
			s.queue(chunkSize, unix.XDP_PKT_CONTD)
		}
		s.queue(left, 0)
	}
	s.tx.producer.Store(s.head)
	_, err := s.Flush()
	return sent, err
}

// findRoom reports whether nextChunk starts a stretch that is free for any frame.
// Chunks come back in any order, so each one has its own mark.
func (s *Socket) findRoom() bool {
	if s.nextChunk+s.frameChunks > ringSize {
		s.nextChunk = 0
	}
	for _, busy := range s.busy[s.nextChunk:][:s.frameChunks] {
		if busy {
			return false
		}
	}
	// The kernel publishes its place in the ring later than it completes a frame.
	return s.head-s.tx.consumer.Load()+s.frameChunks <= ringSize
}

func (s *Socket) queue(length int, options uint32) {
	s.tx.entries[s.head%ringSize] = unix.XDPDesc{Addr: uint64(s.nextChunk) * chunkSize, Len: uint32(length), Options: options}
	s.busy[s.nextChunk] = true
	s.head++
	s.nextChunk++
	s.pending++
}

// Flush pushes on the frames that are queued, and returns at most how many have yet to leave.
func (s *Socket) Flush() (int, error) {
	err := s.kick()
	from, to := s.completions.consumer.Load(), s.completions.producer.Load()
	for i := from; i != to; i++ {
		s.busy[s.completions.entries[i%ringSize]/chunkSize] = false
	}
	s.completions.consumer.Store(to)
	s.pending -= int(to - from)
	return s.pending, err
}

// kick wakes the driver. In copy mode the call does the sending itself, and stops
// at a frame that the port drops. Such frames show as loss on veth and tap, and in
// tx_dropped elsewhere.
func (s *Socket) kick() error {
	for s.pending > 0 && s.tx.flags.Load()&unix.XDP_RING_NEED_WAKEUP != 0 {
		_, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(s.fd), 0, 0, unix.MSG_DONTWAIT, 0, 0)
		switch errno {
		case unix.EBUSY:
		case 0, unix.EAGAIN, unix.ENOBUFS:
			return nil
		default:
			return os.NewSyscallError("sending load", errno)
		}
	}
	return nil
}
