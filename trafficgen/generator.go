package trafficgen

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/trafficgen/internal/frame"
	"github.com/fwdbench/fwdbench/trafficgen/internal/packet"
	"github.com/fwdbench/fwdbench/trafficgen/internal/port"
	"github.com/fwdbench/fwdbench/trafficgen/internal/stamp"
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
	_, err = stateIfUp(p)
	return p, err
}

func stateIfUp(p port.Port) (port.State, error) {
	state, err := p.State()
	if err == nil && state.Down != nil {
		err = errs.Input(state.Down)
	}
	return state, err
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
		_, txErr := stateIfUp(g.tx)
		_, rxErr := stateIfUp(g.rx)
		if err := cmp.Or(txErr, rxErr); !errors.Is(err, ErrSetup) || time.Now().After(deadline) {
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
