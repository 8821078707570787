package devlink

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// A Reporter watches over one part of a device, such as its firmware.
type Reporter struct {
	Name               string // "fw", or "1/tx" for that of port 1
	Healthy            bool
	Errors, Recoveries uint64
}

// Health lists the reporters of the device and of its ports.
func (c *Client) Health(d Device) ([]Reporter, error) {
	return list(c, d, "health", unix.DEVLINK_CMD_HEALTH_REPORTER_GET, func(outer attributes) Reporter {
		a := outer.nest(unix.DEVLINK_ATTR_HEALTH_REPORTER)
		r := Reporter{
			Name:       a.text(unix.DEVLINK_ATTR_HEALTH_REPORTER_NAME),
			Healthy:    a.number(unix.DEVLINK_ATTR_HEALTH_REPORTER_STATE) == 0,
			Errors:     a.number(unix.DEVLINK_ATTR_HEALTH_REPORTER_ERR_COUNT),
			Recoveries: a.number(unix.DEVLINK_ATTR_HEALTH_REPORTER_RECOVER_COUNT),
		}
		if outer.has(unix.DEVLINK_ATTR_PORT_INDEX) {
			r.Name = fmt.Sprintf("%d/%s", outer.number(unix.DEVLINK_ATTR_PORT_INDEX), r.Name)
		}
		return r
	})
}
