package trafficgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/trafficgen/internal/frame"
	"github.com/fwdbench/fwdbench/trafficgen/internal/packet"
	"github.com/fwdbench/fwdbench/trafficgen/internal/port"
	"github.com/fwdbench/fwdbench/trafficgen/internal/stamp"
	"github.com/fwdbench/fwdbench/trafficgen/internal/xsk"
)

const (
	// Few enough not to push the router's table out of a cache that it shares with us.
	probeSlots = 2048
	// The kernel turns receive stamps on from a work queue, a moment after the
	// first socket asks. A probe that comes sooner still gives no false sample.
	stampStartup = 30 * time.Millisecond
	// linkTime is how long a link may take to return after a driver has reset it.
	linkTime = 15 * time.Second
)

// A Generator sends on one port and receives on the same or another. It does one
// run at a time. Several generators may share ports.
type Generator struct {
	config  Config
	tx, rx  port.Port
	targets []frame.Target

	hardware *stamp.Hardware // nil with software stamps

	loadShape *frame.Shape
	queues    []*queue
	zeroCopy  bool

	probeShape  *frame.Shape
	probeSocket *packet.ProbeSocket
	probeRing   *packet.RXRing // receives the foreign frames too
	nextTarget  int
	stampsReady time.Time

	closers []io.Closer
}

// Open checks the ports and prepares to send. It sends nothing.
func Open(config Config) (*Generator, error) { return open(config, stamp.Linux{}) }

func open(config Config, kernel stamp.Kernel) (*Generator, error) {
	config, err := config.resolve()
	if err != nil {
		return nil, err
	}
	g := &Generator{config: config, targets: make([]frame.Target, len(config.Targets))}
	for i, t := range config.Targets {
		g.targets[i] = frame.NewTarget(t.Addr, t.NextHop)
	}
	g.config.Targets = nil // the caller's to change

	if g.tx, err = claimPort(config.TX, config.Force); err != nil {
		return nil, err
	}
	if g.rx, err = claimPort(config.RX, config.Force); err != nil {
		return nil, err
	}
	if g.loadShape, err = g.newShape(config.frameSpec(g.tx.MAC)); err != nil {
		return nil, err
	}
	if err = g.chooseTimestamps(kernel); err == nil {
		err = g.openProbes()
	}
	if err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

// claimPort finds a port that is fit to test on.
func claimPort(name string, force bool) (port.Port, error) {
	p, err := port.Find(name)
	if err != nil {
		return p, errs.Input(err)
	}
	if !force {
		if use, err := p.HostUse(); err != nil {
			return p, err
		} else if use != "" {
			return p, errs.Inputf("%s carries this host's %s, and test traffic could cut the host off; use another port, or --force", name, use)
		}
	}
	state, err := p.State()
	return p, cmp.Or(err, errs.Input(state.Down))
}

// linkStates reads both ports. The error is ErrSetup if one of them is down.
func (g *Generator) linkStates() (tx, rx port.State, err error) {
	tx, txErr := g.tx.State()
	rx, rxErr := g.rx.State()
	return tx, rx, cmp.Or(txErr, rxErr, errs.Input(cmp.Or(tx.Down, rx.Down)))
}

func (g *Generator) newShape(spec frame.Spec) (*frame.Shape, error) {
	shape, err := frame.NewShape(spec)
	if err != nil {
		return nil, err
	}
	for _, p := range []port.Port{g.tx, g.rx} {
		if shape.MTU() > p.MTU {
			return nil, errs.Inputf("a frame of %d bytes needs an MTU of %d, and %s has %d; use smaller frames, or 'ip link set %[3]s mtu %[2]d'",
				shape.MaxLen()+frame.FCSLen, shape.MTU(), p.Name, p.MTU)
		}
	}
	return shape, nil
}

func (g *Generator) chooseTimestamps(kernel stamp.Kernel) (err error) {
	if g.config.Timestamps == Software {
		return nil
	}
	g.hardware, err = stamp.Enable(kernel, g.tx.Name, g.rx.Name)
	switch {
	case err == nil:
		g.config.Timestamps = Hardware
		g.closers = append(g.closers, g.hardware)
	case g.config.Timestamps == Hardware:
		return errs.Inputf("no hardware timestamps: %w", err)
	default:
		g.config.Timestamps = Software
	}
	return g.awaitLinks()
}

// awaitLinks follows a change for which some drivers reset the link.
func (g *Generator) awaitLinks() error {
	for deadline := time.Now().Add(linkTime); ; time.Sleep(10 * time.Millisecond) {
		if _, _, err := g.linkStates(); !errors.Is(err, ErrSetup) || time.Now().After(deadline) {
			return err
		}
	}
}

func (g *Generator) openProbes() (err error) {
	hardware := g.hardware != nil
	spec := g.config.frameSpec(g.tx.MAC)
	spec.PTP = hardware && g.hardware.PTPOnly
	if g.probeShape, err = g.newShape(spec); err != nil {
		return err
	}
	if g.probeRing, err = packet.OpenRXRing(g.rx.Index, g.probeShape.MaxLen(), probeSlots, hardware); err != nil {
		return fmt.Errorf("receiving on %s: %w", g.rx.Name, err)
	}
	g.closers = append(g.closers, g.probeRing)
	g.stampsReady = time.Now().Add(stampStartup)

	if g.probeSocket, err = packet.OpenProbeSocket(g.tx, hardware); err != nil {
		return fmt.Errorf("sending on %s: %w", g.tx.Name, err)
	}
	g.closers = append(g.closers, g.probeSocket)
	return nil
}

// Run follows the plan, waits for the frames to come back, and accounts for them.
// Frames of earlier runs that come back only now are ignored.
func (g *Generator) Run(ctx context.Context, plan Plan) (Result, error) {
	results, err := send(ctx, plan, g)
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}

func send(ctx context.Context, plan Plan, gens ...*Generator) ([]Result, error) {
	if plan.isLoad() {
		return Together(ctx, plan, gens...)
	}
	return Interleave(ctx, plan, cmp.Or(plan.Block, defaultBlock), gens...)
}

// FrameSize returns the bytes of a frame of load, with FCS; the mean of a mix.
func (g *Generator) FrameSize() int { return g.loadShape.MeanSize() }

// Close releases the ports and puts back what Open changed on them.
func (g *Generator) Close() error {
	var err error
	for _, c := range slices.Backward(g.closers) {
		err = errors.Join(err, c.Close())
	}
	g.closers = nil
	return err
}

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

// openQueues prepares for load. A generator that only probes saves the memory and the time.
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
