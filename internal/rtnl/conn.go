// Package rtnl speaks rtnetlink: routes by the million on a [Conn], and all else
// by functions that each act on the calling thread's network namespace.
// A refusal is an [Error].
//
// General netlink libraries wait for one acknowledgement per route, hold a whole
// dump in memory and do not tell that it was interrupted. Here routes go out in
// batches that the kernel answers only where it refuses one, and dumps are streamed.
package rtnl

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"syscall"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/nlattr"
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

// maxPart is the most that the kernel puts in one part of a dump.
const maxPart = 32 << 10

// MaxHops is the most next hops that a route can have and still be read back.
// Two such IPv6 routes fit in one part of a dump.
const MaxHops = 512

// Dial opens a route socket in the calling thread's network namespace.
func Dial() (*Conn, error) { return dial(maxPart) }

func dial(firstPart int) (*Conn, error) {
	conn, err := netlink.Dial(unix.NETLINK_ROUTE, nil)
	if err != nil {
		return nil, fmt.Errorf("opening a route socket: %w", err)
	}
	// The kernel fills no more than 32 KiB a read, unless one message is larger,
	// as a link's is with up to 64 KiB of alternative names.
	c := &Conn{conn: conn, buf: make([]byte, 72<<10)}
	if err = c.configure(); err == nil {
		err = c.setPartSize(firstPart)
	}
	if err != nil {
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

// setPartSize reads an acknowledgement into a buffer of that size. The kernel sizes
// the parts of a dump by the largest read so far, which on a new socket leaves one
// page, and silently ends a dump of routes at the first that does not fit.
func (c *Conn) setPartSize(size int) error {
	whole := c.buf
	defer func() { c.buf = whole }()
	c.buf = whole[:size]
	return c.Request(unix.NLMSG_NOOP, 0, nil, func([]byte) {})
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

// Request sends one message and passes on each answer, which is valid during that call.
func (c *Conn) Request(kind, flags uint16, body []byte, visit func([]byte)) error {
	if err := c.ask(kind, flags, body); err != nil {
		return err
	}
	return readAnswers(c.receive, visit)
}

func (c *Conn) ask(kind, flags uint16, body []byte) error {
	return c.send(appendMessage(nil, kind, flags|unix.NLM_F_ACK, 0, func(b []byte) []byte { return append(b, body...) }))
}

// Batch sends a few dozen changes at once, and returns the kernel's refusals of them.
func (c *Conn) Batch(kind, flags uint16, bodies [][]byte) (refusals []Error, err error) {
	var requests []byte
	for _, body := range bodies {
		requests = appendMessage(requests, kind, flags, 0, func(b []byte) []byte { return append(b, body...) })
	}
	if err := c.send(requests); err != nil {
		return nil, err
	}
	for {
		answers, err := c.receive()
		if len(answers) == 0 {
			return refusals, err
		}
		for _, m := range answers {
			refusals = append(refusals, parseError(m))
		}
	}
}

// ErrInterrupted means that a dump may lack entries or repeat some.
var ErrInterrupted = errors.New("the kernel's table kept changing while it was read")

// readAnswers always reads to the end, or the rest would be taken for the answer
// to the socket's next request.
func readAnswers(receive func() ([]syscall.NetlinkMessage, error), visit func([]byte)) (verdict error) {
	for {
		messages, err := receive()
		if len(messages) == 0 {
			return cmp.Or(err, errors.New("the kernel's answer broke off"))
		}
		for _, m := range messages {
			if m.Header.Flags&unix.NLM_F_DUMP_INTR != 0 {
				verdict = ErrInterrupted
			}
			if m.Header.Type == unix.NLMSG_DONE || m.Header.Type == unix.NLMSG_ERROR {
				if refusal := parseError(m); refusal.Errno != 0 {
					return refusal
				}
				return verdict
			}
			visit(m.Data)
		}
	}
}

// retry repeats a dump that was interrupted, as they are for a while after a port comes up.
func retry(dump func() error) (err error) {
	for range 20 {
		if err = dump(); !errors.Is(err, ErrInterrupted) {
			break
		}
	}
	return err
}

// execute returns all answers to a request on a socket of its own, and repeats an interrupted dump.
func execute(kind, flags uint16, body []byte) (answers [][]byte, err error) {
	c, err := Dial()
	if err != nil {
		return nil, err
	}
	defer c.Close()
	err = retry(func() error {
		answers = nil
		return c.Request(kind, flags, body, func(b []byte) { answers = append(answers, bytes.Clone(b)) })
	})
	return answers, err
}

// Create is the flags of a request that adds something and replaces nothing.
const Create = unix.NLM_F_CREATE | unix.NLM_F_EXCL

// Do makes one change. Package rtnetlink has most of the messages.
func Do(kind, flags uint16, message encoding.BinaryMarshaler) error {
	body, err := message.MarshalBinary()
	if err == nil {
		_, err = execute(kind, flags, body)
	}
	return err
}

// An Error is the kernel's refusal of a request.
type Error struct {
	Errno   unix.Errno
	Message string // its own words, if it gave any
}

func (e Error) Unwrap() error { return e.Errno }

func (e Error) Error() string {
	if e.Message == "" {
		return e.Errno.Error()
	}
	return fmt.Sprintf("%s (%s)", e.Message, e.Errno)
}

// parseError decodes an NLMSG_ERROR or NLMSG_DONE message.
func parseError(m syscall.NetlinkMessage) Error {
	e := Error{Errno: unix.Errno(-int32(native.Uint32(m.Data)))}
	if m.Header.Type == unix.NLMSG_ERROR && m.Header.Flags&unix.NLM_F_ACK_TLVS != 0 {
		e.Message = nlattr.Attrs(m.Data[unix.SizeofNlMsgerr:]).Text(unix.NLMSGERR_ATTR_MSG)
	}
	return e
}
