package main

import (
	"bytes"
	"errors"
	"log"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/open-traffic-generator/snappi/gosnappi"
	"golang.org/x/sys/unix"
)

// No request makes a flow last longer.
const longest = time.Minute

// A flow sends its frames from one port, and counts those that reach another.
type flow struct {
	name   string
	frames *frames
	rate   float64
	count  uint64
	tx, rx int // sockets

	sending, closed atomic.Bool
	sent, received  atomic.Uint64
	threads         sync.WaitGroup

	shown   [2]uint64
	shownAt time.Time
}

func newFlow(spec gosnappi.Flow, ports map[string]*net.Interface) (_ *flow, err error) {
	ends := spec.TxRx().Port()
	switch {
	case len(ends.RxNames()) != 1 || ports[ends.TxName()] == nil || ports[ends.RxNames()[0]] == nil:
		return nil, errors.New("the flow names ports that are not configured")
	case spec.Duration().Choice() != gosnappi.FlowDurationChoice.FIXED_SECONDS || !spec.Metrics().Enable():
		return nil, errors.New("the flow needs a length in seconds, and metrics")
	}
	f := &flow{name: spec.Name()}
	if f.frames, err = newFrames(spec); err != nil {
		return nil, err
	}

	if spec.Rate().Choice() == gosnappi.FlowRateChoice.PERCENTAGE {
		f.rate = *ceiling * float64(spec.Rate().Percentage()) / 100
	} else {
		f.rate = float64(spec.Rate().Pps())
	}
	counted := min(f.rate, *ceiling)
	if *stretch {
		counted = f.rate
	}
	f.rate, f.count = min(f.rate, *ceiling), uint64(counted*float64(spec.Duration().FixedSeconds().Seconds())+0.5)

	if f.tx, err = open(ports[ends.TxName()], 0); err != nil {
		return nil, err
	}
	if f.rx, err = open(ports[ends.RxNames()[0]], unix.ETH_P_ALL<<8); err != nil {
		return nil, err
	}
	f.threads.Go(f.receive)
	return f, nil
}

// open takes the protocol in network order.
func open(port *net.Interface, protocol uint16) (int, error) {
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0)
	if err != nil {
		return 0, err
	}
	return fd, errors.Join(
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 64<<20),
		unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Usec: 10_000}),
		unix.Bind(fd, &unix.SockaddrLinklayer{Ifindex: port.Index, Protocol: protocol}))
}

func (f *flow) start() {
	if f.sending.CompareAndSwap(false, true) {
		f.sent.Store(0)
		f.received.Store(0)
		f.threads.Go(f.send)
	}
}

func (f *flow) stop() { f.sending.Store(false) }

func (f *flow) close() {
	f.stop()
	f.closed.Store(true)
	f.threads.Wait()
	unix.Close(f.tx)
	unix.Close(f.rx)
}

func (f *flow) send() {
	defer f.stop()
	start := time.Now()
	for n := uint64(0); n < f.count && f.sending.Load() && time.Since(start) < longest; n++ {
		time.Sleep(time.Duration(float64(n)/f.rate*float64(time.Second)) - time.Since(start))
		frame, err := f.frames.at(n)
		if err == nil {
			_, err = unix.Write(f.tx, frame)
		}
		if err != nil && !errors.Is(err, unix.ENOBUFS) { // on a veth, that is the peer's loss
			log.Print(err)
			return
		}
		f.sent.Add(1)
	}
}

func (f *flow) receive() {
	for buf := make([]byte, 1<<14); !f.closed.Load(); {
		if n, err := unix.Read(f.rx, buf); err == nil && bytes.Contains(buf[:n], f.frames.signature) {
			f.received.Add(1)
		}
	}
}

func (f *flow) counts() (sent, received uint64) {
	if time.Since(f.shownAt) >= *refresh {
		f.shown, f.shownAt = [2]uint64{f.sent.Load(), f.received.Load()}, time.Now()
	}
	return f.shown[0], f.shown[1]
}
