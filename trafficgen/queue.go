package trafficgen

import (
	"errors"
	"fmt"
	"io"
	"math/bits"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/trafficgen/internal/frame"
	"github.com/fwdbench/fwdbench/trafficgen/internal/packet"
	"github.com/fwdbench/fwdbench/trafficgen/internal/xsk"
)

// An Engine is a way to send load. Probes always go through a plain packet socket.
type Engine string

const (
	// Packet is an AF_PACKET TX ring. It works on every port.
	Packet Engine = "packet"
	// XDP is an AF_XDP socket, in zero-copy mode where the driver has that.
	XDP Engine = "xdp"
)

type engine interface {
	// Send offers up to n frames, from number first on, and returns how many count as sent.
	Send(stream *frame.Stream, first uint64, n int) (int, error)
	// Flush pushes on the frames that count as sent, and returns how many have yet to leave.
	Flush() (int, error)
	io.Closer
}

// A queue is what one thread needs to send its share of a load and get it back.
type queue struct {
	engine     engine
	ring       *packet.RXRing
	nextTarget int
}

// loadRingBytes is the room for frames that return while their thread is held up.
const loadRingBytes = 8 << 20

// openQueues prepares for load. A generator that only probes is spared the memory and the time.
func (g *Generator) openQueues() error {
	maxLen := g.loadShape.MaxLen()
	slots := max(loadRingBytes>>bits.Len(uint(maxLen)+packet.RXHeadroom), probeSlots)
	for i := len(g.queues); i < g.config.Queues; i++ {
		// Streams start far apart, so that none warms the router's cache for another.
		q := &queue{nextTarget: (i + 1) * len(g.targets) / (g.config.Queues + 1)}
		var err error
		if q.engine, err = g.openEngine(i, maxLen); err != nil {
			return fmt.Errorf("%s engine on queue %d of %s: %w", g.config.Engine, i, g.tx.Name, err)
		}
		if q.ring, err = packet.OpenRXRing(g.rx.Index, maxLen, slots, false); err != nil {
			return fmt.Errorf("receiving on %s: %w", g.rx.Name, err)
		}
		g.closers = append(g.closers, q.ring)
		g.queues = append(g.queues, q)
	}
	return nil
}

func (g *Generator) openEngine(queue, maxLen int) (engine, error) {
	if g.config.Engine == Packet {
		ring, err := packet.OpenTXRing(g.tx, maxLen)
		if err != nil {
			return nil, err
		}
		g.closers = append(g.closers, ring)
		return ring, nil
	}

	socket, err := xsk.Open(g.tx.Index, queue, maxLen)
	if errors.Is(err, unix.EINVAL) {
		return nil, errs.Input(err)
	} else if err != nil {
		return nil, err
	}
	g.closers = append(g.closers, socket)
	if !socket.ZeroCopy {
		return socket, nil
	}
	if !g.zeroCopy && !g.tx.HasXDP {
		program, err := xsk.EnableXDP(g.tx.Index, g.tx.MTU)
		if err != nil {
			return nil, err
		}
		g.closers = append(g.closers, program)
	}
	g.zeroCopy = true
	return socket, g.awaitLinks()
}
