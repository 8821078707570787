package offload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/fwdbench/fwdbench/internal/devlink"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// Settings say how the device is set while one path is in use. What a path
// leaves out is as the router found it, whatever other paths ask for.
type Settings struct {
	devlink.Settings
	Queues int `json:"queues,omitempty"` // of each port
}

// Configure names the router's paths, and gives them their settings by those
// names. It comes before the first call of Path. A path whose settings the device
// refuses is unsupported, and costs the others nothing.
func (r *Router) Configure(specs []PathSpec, byPath map[string]Settings) error {
	if len(r.paths) > 0 {
		return errors.New("settings must come before any path is used")
	}
	if r.specs = specs; len(byPath) == 0 {
		return nil
	}
	devices, err := r.findDevices()
	if err != nil {
		return err
	}
	r.board = &switchboard{
		router: r, byPath: byPath, devices: devices,
		tables: map[string]*routes.Table{}, loaded: map[string]bool{}, checked: map[checkedFamily]error{},
	}
	for i := range devices {
		devices[i].found = mentioned(devices[i].found, byPath)
		devices[i].now = devices[i].found
	}
	return nil
}

// A settable is one of the devices behind the ports. Those of a ConnectX have one each.
type settable struct {
	handle     devlink.Device
	found, now devlink.Settings
}

func (r *Router) findDevices() (devices []settable, err error) {
	if r.devlink == nil {
		return nil, nil
	}
	for _, port := range []string{r.ports.Ingress, r.ports.Egress} {
		info, err := driverInfo(port)
		if err != nil {
			return nil, err
		}
		handle, err := r.devlink.DeviceAt(info.BusInfo)
		if errors.Is(err, errors.ErrUnsupported) || len(devices) > 0 && devices[0].handle == handle {
			continue
		}
		d := settable{handle: handle}
		if err == nil {
			d.found, err = r.devlink.Settings(handle)
		}
		if err != nil {
			return nil, err
		}
		devices = append(devices, d)
	}
	return devices, nil
}

// mentioned keeps those of a device's settings that some path changes.
func mentioned(all devlink.Settings, byPath map[string]Settings) (some devlink.Settings) {
	for _, s := range byPath {
		some = overlay(some, s.Settings)
	}
	if some.Eswitch == "" {
		all.Eswitch = ""
	}
	maps.DeleteFunc(all.Params, func(name, _ string) bool { _, ok := some.Params[name]; return !ok })
	maps.DeleteFunc(all.Resources, func(path string, _ uint64) bool { _, ok := some.Resources[path]; return !ok })
	return overlay(all, devlink.Settings{})
}

// overlay's maps are never nil, so that equal settings compare equal.
func overlay(under, over devlink.Settings) devlink.Settings {
	s := devlink.Settings{Eswitch: cmp.Or(over.Eswitch, under.Eswitch), Params: map[string]string{}, Resources: map[string]uint64{}}
	for _, layer := range []devlink.Settings{under, over} {
		maps.Copy(s.Params, layer.Params)
		maps.Copy(s.Resources, layer.Resources)
	}
	return s
}

// inForce reports whether the devices are set as the path wants.
func (b *switchboard) inForce(path string) bool {
	if len(b.devices) == 0 {
		s := b.byPath[path]
		return s.Eswitch == "" && len(s.Params)+len(s.Resources) == 0
	}
	return !slices.ContainsFunc(b.devices, func(d settable) bool {
		return !reflect.DeepEqual(d.now, overlay(d.found, b.byPath[path].Settings))
	})
}

// take sets the devices and the queues for a path, while none is active.
func (b *switchboard) take(ctx context.Context, path string) error {
	want := b.byPath[path]
	if b.inForce(path) && b.queuesNow == want.Queues {
		return nil
	}
	b.queuesNow = 0
	if err := b.queues.Undo(); err != nil {
		return err
	}
	var refusal error
	if !b.inForce(path) {
		if err := b.unload(ctx); err != nil {
			return err
		}
		refusal = b.setDevices(want.Settings)
	}
	if refusal == nil {
		refusal = b.setQueues(want.Queues)
	}
	if err := b.router.setUp(); err != nil {
		if refusal != nil {
			return fmt.Errorf("%s; and then %w", refusal.Error(), err)
		}
		return fmt.Errorf("with the settings of the %s path: %w", path, err)
	}
	if refusal != nil {
		return unsupported(fmt.Sprintf("settings.%s cannot be applied: %v", path, refusal))
	}
	return nil
}

func (b *switchboard) setDevices(over devlink.Settings) error {
	if len(b.devices) == 0 {
		return fmt.Errorf("the %s port has no devlink device in the router's network namespace", b.router.device.Driver)
	}
	for i, d := range b.devices {
		want := overlay(d.found, over)
		if err := b.router.editor.SetDevice(d.handle, want); err != nil {
			return err
		}
		b.devices[i].now = want
	}
	return nil
}

func (b *switchboard) setQueues(n int) error {
	if n == 0 {
		return nil
	}
	for _, port := range []string{b.router.ports.Ingress, b.router.ports.Egress} {
		if err := b.queues.SetQueues(port, n); err != nil {
			return errors.Join(err, b.queues.Undo())
		}
	}
	b.queuesNow = n
	return nil
}

func (b *switchboard) describe() *Settings {
	s := &Settings{Queues: b.queuesNow}
	if len(b.devices) > 0 {
		s.Settings = b.devices[0].now
	}
	return s
}
