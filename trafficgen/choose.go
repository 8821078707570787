package trafficgen

import (
	"errors"
	"math"

	"github.com/fwdbench/fwdbench/internal/netdev"
	"github.com/fwdbench/fwdbench/trafficgen/internal/pace"
	"github.com/fwdbench/fwdbench/trafficgen/internal/port"
)

// A Choice is how to send load on a pair of ports.
type Choice struct {
	Engine Engine
	Queues int
}

// Choose returns the fastest engine that works on the config's ports, unless the config names
// one, and the threads that it needs to fill the line with short frames. It opens the ports
// to find out, and sends nothing. Redirect is chosen only where the kernel says that the
// veth's peer takes its frames; before Linux 6.3, where it cannot, peerPolls decides.
func Choose(config Config, peerPolls bool) (Choice, error) {
	tx, err := claimPort(config.TX, config.Force)
	if err != nil {
		return Choice{}, err
	}
	cpus, err := pace.AllowedCPUs()
	if err != nil {
		return Choice{}, err
	}
	features, err := netdev.XDP(tx.Index)
	if errors.Is(err, errors.ErrUnsupported) && peerPolls {
		features = netdev.XDPTransmit
	}

	engine := config.Engine
	if engine == "" || engine == Auto {
		if engine = fastestEngine(tx, features); engine != Packet && !opens(config, engine) {
			engine = Packet
		}
	}
	return Choice{engine, threadsFor(tx, engine, len(cpus))}, nil
}

func fastestEngine(tx port.Port, features netdev.XDPFeatures) Engine {
	switch {
	case tx.Shaped: // only AF_PACKET goes through a qdisc
		return Packet
	case tx.Veth && features.Has(netdev.XDPTransmit):
		return Redirect
	case features.Has(netdev.XSKZeroCopy):
		return XDP
	}
	return Packet
}

// opens tries an engine, which also needs privileges, memory and a kernel that is new enough.
func opens(config Config, engine Engine) bool {
	config.Engine, config.Queues, config.Timestamps = engine, 1, Software
	g, err := Open(config)
	return err == nil && errors.Join(g.openQueues(), g.Close()) == nil
}

// threadsFor leaves half of the CPUs to receive. A port without a speed of its own gets
// one thread, or two for Redirect, of which one sends less than XDP forwards on one core.
func threadsFor(tx port.Port, engine Engine, cpus int) int {
	const (
		shortestOnWire = (64 + 20) * 8 // bits, with preamble and gap
		mostThreads    = 16
	)
	if engine == Redirect {
		return max(1, min(2, cpus/2))
	}
	perThread := 1e6 // frames a second, cautiously
	if engine == XDP {
		perThread = 8e6
	}
	needed := int(math.Ceil(float64(tx.SpeedMbps) * 1e6 / shortestOnWire / perThread))
	return max(1, min(needed, tx.TXQueues, cpus/2, mostThreads))
}
