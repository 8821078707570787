package offload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/internal/devlink"
)

// A devlinkDevice is the device behind a port. Its methods take nil for a
// device without devlink, which has nothing to tell.
type devlinkDevice struct {
	*devlink.Client
	handle devlink.Device
}

// openDevlink finds the device by ethtool's bus address.
func openDevlink(address string) (*devlinkDevice, error) {
	client, err := devlink.Dial()
	if err != nil {
		return nil, unlessUnsupported(err)
	}
	handle, err := client.DeviceAt(address)
	if err != nil {
		return nil, errors.Join(unlessUnsupported(err), client.Close())
	}
	return &devlinkDevice{client, handle}, nil
}

func (d *devlinkDevice) close() error {
	if d == nil {
		return nil
	}
	return d.Close()
}

func unlessUnsupported(err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// Occupancy is what a table took of one of the device's resources, in entries.
type Occupancy struct {
	Resource string `json:"resource"` // as devlink names it: "/IPv4/fib"
	Size     uint64 `json:"size"`
	Before   uint64 `json:"before"` // the router's own addresses take some
	After    uint64 `json:"after"`
}

// occupancy returns the resources whose use the driver counts.
func (d *devlinkDevice) occupancy() ([]devlink.Resource, error) {
	if d == nil {
		return nil, nil
	}
	all, err := d.Resources(d.handle)
	return slices.DeleteFunc(all, func(r devlink.Resource) bool { return !r.Counted }), unlessUnsupported(err)
}

// taken lists the resources that have filled between two readings.
func taken(before, after []devlink.Resource) (grown []Occupancy) {
	for _, now := range after {
		if was := occupied(before, now.Path); now.Occupied > was {
			grown = append(grown, Occupancy{now.Path, now.Size, was, now.Occupied})
		}
	}
	return grown
}

func occupied(resources []devlink.Resource, path string) uint64 {
	if i := slices.IndexFunc(resources, func(r devlink.Resource) bool { return r.Path == path }); i >= 0 {
		return resources[i].Occupied
	}
	return 0
}

// releasePatience starts when the driver has dealt with the deletions.
const releasePatience = 30 * time.Second

// awaitRelease waits until the device has given back what a table took.
func (d *devlinkDevice) awaitRelease(ctx context.Context, taken []Occupancy) error {
	if len(taken) == 0 {
		return nil
	}
	var held error
	err := poll(ctx, releasePatience, func() (bool, error) {
		now, err := d.occupancy()
		for _, o := range taken {
			if n := occupied(now, o.Resource); n > o.Before {
				held = fmt.Errorf("the table is gone, but %s holds %d entries where it held %d before", o.Resource, n, o.Before)
				return false, err
			}
		}
		return true, err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return held
	}
	return err
}
