package devlink

import (
	"fmt"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// A Resource is one of a device's tables, or a part of one.
type Resource struct {
	Path     string // "/kvd/hash_single"
	Size     uint64 // in entries; the largest number stands for no limit
	NextSize uint64 // after a reload

	Counted  bool // whether the driver tells what is occupied
	Occupied uint64

	id uint64
}

// Resources lists the device's resources, each before its parts.
func (c *Client) Resources(d Device) ([]Resource, error) {
	a, err := c.get(d, "resources", unix.DEVLINK_CMD_RESOURCE_DUMP)
	return resourcesUnder("", a), err
}

func resourcesUnder(parent string, a attributes) (all []Resource) {
	for _, a := range a.nests(unix.DEVLINK_ATTR_RESOURCE_LIST, unix.DEVLINK_ATTR_RESOURCE) {
		r := Resource{
			Path:     parent + "/" + a.text(unix.DEVLINK_ATTR_RESOURCE_NAME),
			Size:     a.number(unix.DEVLINK_ATTR_RESOURCE_SIZE),
			NextSize: a.number(unix.DEVLINK_ATTR_RESOURCE_SIZE),
			Counted:  a.has(unix.DEVLINK_ATTR_RESOURCE_OCC),
			Occupied: a.number(unix.DEVLINK_ATTR_RESOURCE_OCC),
			id:       a.number(unix.DEVLINK_ATTR_RESOURCE_ID),
		}
		if a.has(unix.DEVLINK_ATTR_RESOURCE_SIZE_NEW) {
			r.NextSize = a.number(unix.DEVLINK_ATTR_RESOURCE_SIZE_NEW)
		}
		all = append(append(all, r), resourcesUnder(r.Path, a)...)
	}
	return all
}

func (c *Client) resize(d Device, r Resource, size uint64) error {
	return c.set(d, fmt.Sprintf("resizing %s to %d", r.Path, size), unix.DEVLINK_CMD_RESOURCE_SET, func(e *netlink.AttributeEncoder) {
		e.Uint64(unix.DEVLINK_ATTR_RESOURCE_ID, r.id)
		e.Uint64(unix.DEVLINK_ATTR_RESOURCE_SIZE, size)
	})
}
