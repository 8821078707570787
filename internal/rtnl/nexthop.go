package rtnl

import (
	"errors"
	"fmt"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

const sizeofNhmsg = 8

// AddObject creates a nexthop object for the hops, a group if there are
// several, and returns its ID. Every hop needs a gateway.
func (c *Conn) AddObject(hops ...NextHop) (uint32, error) {
	var members []byte
	for _, hop := range hops {
		attrs := appendUint32(nil, unix.NHA_OIF, uint32(hop.Ifindex))
		id, err := c.addObject(addressFamily(hop.Gateway), appendAddr(attrs, unix.NHA_GATEWAY, hop.Gateway))
		if err != nil {
			return 0, fmt.Errorf("adding a nexthop object via %s: %w", hop.Gateway, err)
		}
		if len(hops) == 1 {
			return id, nil
		}
		members = native.AppendUint32(native.AppendUint32(members, id), 0) // struct nexthop_grp, weight 1
	}
	id, err := c.addObject(unix.AF_UNSPEC, append(appendAttrHeader(nil, unix.NHA_GROUP, len(members)), members...))
	if err != nil {
		return 0, fmt.Errorf("adding a nexthop group: %w", err)
	}
	return id, nil
}

// addObject lets the kernel choose a free ID, which it tells in the echo.
func (c *Conn) addObject(family uint8, attrs []byte) (uint32, error) {
	echo, err := c.executeNexthop(unix.RTM_NEWNEXTHOP, netlink.Create|netlink.Echo, family, Protocol, attrs)
	if err != nil {
		return 0, err
	}
	if len(echo) != 1 || objectID(echo[0]) == 0 {
		return 0, errors.New("the kernel did not tell its ID")
	}
	return objectID(echo[0]), nil
}

// deleteObjects removes our nexthop objects, and with them the routes that use them.
func (c *Conn) deleteObjects() error {
	objects, err := c.executeNexthop(unix.RTM_GETNEXTHOP, netlink.Dump, unix.AF_UNSPEC, 0, nil)
	if errors.Is(err, unix.EOPNOTSUPP) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("listing nexthop objects: %w", err)
	}
	for _, object := range objects {
		if object.Data[2] != Protocol {
			continue
		}
		id := appendUint32(nil, unix.NHA_ID, objectID(object))
		// A group has gone with its last member.
		_, err := c.executeNexthop(unix.RTM_DELNEXTHOP, netlink.Acknowledge, unix.AF_UNSPEC, 0, id)
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("deleting nexthop object %d: %w", objectID(object), err)
		}
	}
	return nil
}

func (c *Conn) executeNexthop(kind netlink.HeaderType, flags netlink.HeaderFlags, family, protocol uint8, attrs []byte) ([]netlink.Message, error) {
	header := [sizeofNhmsg]byte{0: family, 2: protocol}
	return c.conn.Execute(netlink.Message{
		Header: netlink.Header{Type: kind, Flags: netlink.Request | flags},
		Data:   append(header[:], attrs...),
	})
}

func objectID(m netlink.Message) uint32 {
	for kind, value := range attributes(m.Data[sizeofNhmsg:]) {
		if kind == unix.NHA_ID {
			return native.Uint32(value)
		}
	}
	return 0
}
