package netconf

import (
	"github.com/vishvananda/netlink"

	"github.com/fwdbench/fwdbench/internal/rtnl"
)

func init() { register[l3Stats]("l3-stats") }

// RequestL3Stats asks a port's device to count the packets that it routes.
func (e *Editor) RequestL3Stats(conn *rtnl.Conn, port string) error {
	link, err := findPort(port)
	if err != nil {
		return err
	}
	if stats, err := conn.OffloadStats(link.Attrs().Index); err != nil || stats.L3Requested {
		return err
	}
	if err := e.record(l3Stats{port}); err != nil {
		return err
	}
	return conn.RequestL3Stats(link.Attrs().Index, true)
}

type l3Stats struct{ Port string }

func (s l3Stats) undo() error {
	return ifPresent(s.Port, func(link netlink.Link) error {
		conn, err := rtnl.Dial()
		if err != nil {
			return err
		}
		defer conn.Close()
		if stats, err := conn.OffloadStats(link.Attrs().Index); err != nil || !stats.L3Requested {
			return err
		}
		return conn.RequestL3Stats(link.Attrs().Index, false)
	})
}
