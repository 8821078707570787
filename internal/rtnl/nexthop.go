package rtnl

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/nlattr"
)

// AddObject creates a nexthop object for the hops, a group if there are
// several, and returns its ID. Every hop needs a gateway.
func AddObject(hops ...NextHop) (uint32, error) {
	var members []byte
	for _, hop := range hops {
		attrs := appendUint32(nil, unix.NHA_OIF, uint32(hop.Ifindex))
		id, err := addObject(Family(hop.Gateway), appendAddr(attrs, unix.NHA_GATEWAY, hop.Gateway))
		if err != nil {
			return 0, fmt.Errorf("adding a nexthop object via %s: %w", hop.Gateway, err)
		}
		if len(hops) == 1 {
			return id, nil
		}
		members = native.AppendUint32(native.AppendUint32(members, id), 0) // struct nexthop_grp, weight 1
	}
	id, err := addObject(unix.AF_UNSPEC, append(appendAttrHeader(nil, unix.NHA_GROUP, len(members)), members...))
	if err != nil {
		return 0, fmt.Errorf("adding a nexthop group: %w", err)
	}
	return id, nil
}

// addObject lets the kernel choose a free ID, which it tells in the echo.
func addObject(family uint8, attrs []byte) (uint32, error) {
	echo, err := execute(unix.RTM_NEWNEXTHOP, unix.NLM_F_CREATE|unix.NLM_F_ECHO, append(nhmsg(family, Protocol), attrs...))
	if err != nil {
		return 0, err
	}
	if len(echo) != 1 || objectID(echo[0]) == 0 {
		return 0, errors.New("the kernel did not tell its ID")
	}
	return objectID(echo[0]), nil
}

// deleteObjects removes our nexthop objects, and with them the routes that use them.
func deleteObjects() error {
	objects, err := execute(unix.RTM_GETNEXTHOP, unix.NLM_F_DUMP, nhmsg(0, 0))
	if errors.Is(err, unix.EOPNOTSUPP) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("listing nexthop objects: %w", err)
	}
	for _, object := range objects {
		if object[2] != Protocol {
			continue
		}
		// A group has gone with its last member.
		_, err := execute(unix.RTM_DELNEXTHOP, 0, appendUint32(nhmsg(0, 0), unix.NHA_ID, objectID(object)))
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("deleting nexthop object %d: %w", objectID(object), err)
		}
	}
	return nil
}

// HasObjects reports whether any nexthop object is on the link.
func HasObjects(ifindex int) (bool, error) {
	objects, err := execute(unix.RTM_GETNEXTHOP, unix.NLM_F_DUMP, appendUint32(nhmsg(0, 0), unix.NHA_OIF, uint32(ifindex)))
	if err != nil && !errors.Is(err, unix.EOPNOTSUPP) {
		return false, fmt.Errorf("listing nexthop objects: %w", err)
	}
	return len(objects) > 0, nil
}

func nhmsg(family, protocol uint8) []byte {
	return []byte{0: family, 2: protocol, unix.SizeofNhmsg - 1: 0}
}

func objectID(b []byte) uint32 { return uint32(nlattr.Attrs(b[unix.SizeofNhmsg:]).Uint(unix.NHA_ID)) }
