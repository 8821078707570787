// Package rtnl installs, reads and removes routes by the million.
//
// General netlink libraries wait for one acknowledgement per route and hold a
// whole dump in memory. Here requests go out in batches that the kernel answers
// only where it refuses one, and dumps are streamed.
package rtnl

import (
	"fmt"
	"syscall"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// Protocol marks the routes and nexthop objects that we install, so that they
// can be told from everyone else's: "ip route show proto 251".
const Protocol = 251

// A Conn is a route socket in the namespace where it was dialled.
// It is not safe for concurrent use.
type Conn struct {
	conn *netlink.Conn
	raw  syscall.RawConn
	buf  []byte
}

// Dial opens a route socket in the calling thread's network namespace.
func Dial() (*Conn, error) {
	conn, err := netlink.Dial(unix.NETLINK_ROUTE, nil)
	if err != nil {
		return nil, fmt.Errorf("opening a route socket: %w", err)
	}
	// The kernel fills no more than 32 KiB a read, unless one message is larger.
	c := &Conn{conn: conn, buf: make([]byte, 64<<10)}
	if err := c.configure(); err != nil {
		conn.Close()
		return nil, fmt.Errorf("setting up a route socket: %w", err)
	}
	return c, nil
}

func (c *Conn) configure() (err error) {
	for _, option := range []netlink.ConnOption{
		netlink.CapAcknowledge,      // a refusal need not repeat the request
		netlink.ExtendedAcknowledge, // but should say why
		netlink.GetStrictCheck,      // the kernel filters dumps for us
	} {
		if err := c.conn.SetOption(option, true); err != nil {
			return err
		}
	}
	// Room for the refusal of a whole batch.
	if err := c.conn.SetReadBuffer(batchSize * 4096); err != nil {
		return err
	}
	c.raw, err = c.conn.SyscallConn()
	return err
}

// Close closes the socket. Routes stay.
func (c *Conn) Close() error { return c.conn.Close() }

// send hands requests to the kernel, which has carried them out when it returns.
func (c *Conn) send(requests []byte) (err error) {
	if rawErr := c.raw.Write(func(fd uintptr) bool {
		_, err = unix.Write(int(fd), requests)
		return true
	}); rawErr != nil {
		return rawErr
	}
	return err
}

// receive returns the next messages, which are valid until the next call, or
// none if the kernel has nothing more to say. It never has to wait: answers
// are queued during send, and each part of a dump during the read before it.
func (c *Conn) receive() ([]syscall.NetlinkMessage, error) {
	var n int
	var err error
	if rawErr := c.raw.Read(func(fd uintptr) bool {
		n, err = unix.Read(int(fd), c.buf)
		return true
	}); rawErr != nil {
		return nil, rawErr
	}
	switch err {
	case nil:
		return syscall.ParseNetlinkMessage(c.buf[:n])
	case unix.EAGAIN:
		return nil, nil
	}
	return nil, err
}
