// Package port reads what the kernel knows about a tester's network interface.
package port

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// A Port is an Ethernet interface.
type Port struct {
	Name  string
	Index int
	MAC   [6]byte
	MTU   int

	Shaped bool // a token bucket limits what it sends
	HasXDP bool // its driver runs an XDP program

	virtual bool // veth or tap
}

// RefusalIsLoss reports whether a frame that the port refuses was offered to the
// router and lost. Veth and tap have no queue of their own: what was full is the
// queue of the other side.
func (p Port) RefusalIsLoss() bool { return p.virtual && !p.Shaped }

// Find returns the port of that name.
func Find(name string) (Port, error) {
	link, err := netlink.LinkByName(name)
	if errors.As(err, new(netlink.LinkNotFoundError)) {
		return Port{}, fmt.Errorf("there is no port %q; 'ip link' lists them", name)
	} else if err != nil {
		return Port{}, fmt.Errorf("port %q: %w", name, err)
	}
	attrs := link.Attrs()
	if attrs.EncapType != "ether" || len(attrs.HardwareAddr) != 6 {
		return Port{}, fmt.Errorf("%s is not an Ethernet port", name)
	}
	p := Port{
		Name:    attrs.Name,
		Index:   attrs.Index,
		MAC:     [6]byte(attrs.HardwareAddr),
		MTU:     attrs.MTU,
		HasXDP:  attrs.Xdp != nil && attrs.Xdp.AttachMode == nl.XDP_ATTACHED_DRV,
		virtual: link.Type() == "veth" || link.Type() == "tuntap",
	}

	qdiscs, err := retry(func() ([]netlink.Qdisc, error) { return netlink.QdiscList(link) })
	if err != nil {
		return Port{}, fmt.Errorf("qdiscs of %s: %w", name, err)
	}
	for _, q := range qdiscs {
		p.Shaped = p.Shaped || q.Type() == "tbf" && q.Attrs().Parent == netlink.HANDLE_ROOT
	}
	return p, nil
}

// State is what can change about a port during a measurement.
type State struct {
	Down           error // why the port passes no frames, or nil
	CarrierChanges uint32
	RXDrops        uint64 // frames that arrived and found no room
	TXDrops        uint64 // frames that the port accepted and did not send
}

// CounterLag returns how stale the drop counters can be. Drivers fetch them from
// the NIC on a timer (ixgbe every two seconds), or after each reading (mlx5).
func (p Port) CounterLag() time.Duration {
	if p.virtual {
		return 0
	}
	return 2 * time.Second
}

// State reads the port's present state. A port that has vanished is down.
func (p Port) State() (State, error) {
	// The library's Link lacks the carrier count, which alone shows a short flap.
	req := nl.NewNetlinkRequest(unix.RTM_GETLINK, unix.NLM_F_ACK)
	header := nl.NewIfInfomsg(unix.AF_UNSPEC)
	header.Index = int32(p.Index)
	req.AddData(header)
	replies, err := req.Execute(unix.NETLINK_ROUTE, unix.RTM_NEWLINK)
	if errors.Is(err, unix.ENODEV) {
		return State{Down: fmt.Errorf("%s is gone", p.Name)}, nil
	} else if err != nil {
		return State{}, fmt.Errorf("state of %s: %w", p.Name, err)
	}
	state, err := p.parseState(replies[0])
	if err != nil {
		return State{}, fmt.Errorf("state of %s: %w", p.Name, err)
	}
	return state, nil
}

func (p Port) parseState(message []byte) (State, error) {
	link, err := netlink.LinkDeserialize(nil, message)
	if err != nil {
		return State{}, err
	}
	attrs, err := nl.ParseRouteAttrAsMap(message[unix.SizeofIfInfomsg:])
	if err != nil {
		return State{}, err
	}

	var s State
	switch flags := link.Attrs().RawFlags; {
	case flags&unix.IFF_UP == 0:
		s.Down = fmt.Errorf("%s is down; bring it up with 'ip link set %[1]s up'", p.Name)
	case flags&unix.IFF_LOWER_UP == 0:
		s.Down = fmt.Errorf("the link of %s is down (no carrier); check the cable and the other end", p.Name)
	}
	if changes := attrs[unix.IFLA_CARRIER_CHANGES].Value; len(changes) == 4 {
		s.CarrierChanges = binary.NativeEndian.Uint32(changes)
	}
	if stats := link.Attrs().Statistics; stats != nil {
		s.RXDrops = stats.RxDropped + stats.RxMissedErrors + stats.RxFifoErrors + stats.RxOverErrors
		if !p.virtual {
			s.TXDrops = stats.TxDropped
		}
	}
	return s, nil
}

// retry repeats a netlink dump that a concurrent change cut short.
func retry[T any](dump func() (T, error)) (result T, err error) {
	for range 10 {
		if result, err = dump(); !errors.Is(err, netlink.ErrDumpInterrupted) {
			break
		}
	}
	return result, err
}
