package devlink

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/internal/errs"
)

// Settings are some or all of what can be set on a device without writing its flash.
type Settings struct {
	Eswitch   string            `json:"eswitch,omitempty"`
	Params    map[string]string `json:"params,omitempty"`
	Resources map[string]uint64 `json:"resources,omitempty"` // sizes, by path
}

// Settings returns all of the device's.
func (d Device) Settings() (Settings, error) {
	now, err := d.readState()
	s := Settings{now.eswitch, map[string]string{}, map[string]uint64{}}
	for name, p := range now.params {
		if p.mode() != "" {
			s.Params[name] = p.Values[p.mode()]
		}
	}
	for path, r := range now.resources {
		s.Resources[path] = r.Size
	}
	return s, err
}

// Apply changes those of the settings that differ. If that takes a reload or
// another eswitch mode, the device's ports may come back with new names and
// indexes, down and bare. A setting that the device lacks is refused before
// anything is changed; after any other error, apply the old settings again.
func (d Device) Apply(want Settings) error {
	now, err := d.readState()
	if err != nil {
		return err
	}
	if err := now.check(d, want); err != nil {
		return err
	}
	eswitch := cmp.Or(want.Eswitch, now.eswitch)
	reload := now.needsReload(want)
	if reload {
		if err := d.CheckReload(); err != nil {
			return err
		}
	}
	// mlx5 changes its steering, and ice reloads, only in legacy mode.
	if now.eswitch == Switchdev && (reload || len(now.differing(want, atRuntime)) > 0) {
		if err := d.setEswitch(Legacy); err != nil {
			return err
		}
	}
	if err := d.stage(now, want); err != nil {
		return err
	}
	if reload {
		if err := d.reload(); err != nil {
			return err
		}
	}
	// A reload forgets what was set at run time, also what we were not asked to change.
	if err := d.applyAtRuntime(now.runtimeParams(want), eswitch); err != nil {
		return err
	}
	return d.verify(want)
}

// Stage sets only what the next reload will act on.
func (d Device) Stage(want Settings) error {
	now, err := d.readState()
	if err != nil {
		return err
	}
	return d.stage(now, want)
}

func (d Device) stage(now state, want Settings) error {
	for path, size := range want.Resources {
		if r := now.resources[path]; r.NextSize != size {
			if err := d.resize(r, size); err != nil {
				return err
			}
		}
	}
	return d.setParams(now, want, atReload)
}

func (d Device) applyAtRuntime(params map[string]string, eswitch string) error {
	now, err := d.readState()
	if err != nil {
		return err
	}
	if err := d.setParams(now, Settings{Params: params}, atRuntime); err != nil || eswitch == "" || eswitch == now.eswitch {
		return err
	}
	return d.setEswitch(eswitch)
}

func (d Device) setParams(now state, want Settings, mode string) error {
	for _, p := range now.differing(want, mode) {
		if err := d.setParam(p, want.Params[p.Name]); err != nil {
			return err
		}
	}
	return nil
}

func (d Device) verify(want Settings) error {
	now, err := d.readState()
	if err != nil {
		return err
	}
	if now.needsReload(want) || len(now.differing(want, atRuntime)) > 0 || cmp.Or(want.Eswitch, now.eswitch) != now.eswitch {
		return fmt.Errorf("%s accepted the settings %v, but reads back others", d, want)
	}
	return nil
}

// state is a device as it is now.
type state struct {
	eswitch      string // empty if it has none that we may manage
	noEswitch    error  // why
	params       map[string]Param
	resources    map[string]Resource
	reloadFailed bool
}

func (d Device) readState() (s state, err error) {
	if s.reloadFailed, err = d.reloadFailed(); err != nil {
		return s, err
	}
	// Drivers refuse this in many ways: mlx5 says EPERM where another function manages the eswitch.
	s.eswitch, s.noEswitch = d.Eswitch()

	params, err := d.Params()
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return s, err
	}
	resources, err := d.Resources()
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return s, err
	}
	s.params, s.resources = map[string]Param{}, map[string]Resource{}
	for _, p := range params {
		s.params[p.Name] = p
	}
	for _, r := range resources {
		s.resources[r.Path] = r
	}
	return s, nil
}

func (s state) check(d Device, want Settings) error {
	if want.Eswitch != "" && s.noEswitch != nil && !s.reloadFailed {
		return errs.Unsupportedf("%v", s.noEswitch)
	}
	for name, value := range want.Params {
		p, ok := s.params[name]
		if !ok {
			return errs.Unsupportedf("%s has no parameter %s; it has %s", d, name, names(s.params))
		}
		if p.mode() == "" {
			return errs.Unsupportedf("the parameter %s of %s is kept in flash; set it yourself", name, d)
		}
		if _, err := p.encode(value); err != nil {
			return err
		}
	}
	for path := range want.Resources {
		if _, ok := s.resources[path]; !ok {
			return errs.Unsupportedf("%s has no resource %s; it has %s", d, path, names(s.resources))
		}
	}
	return nil
}

func names[V any](m map[string]V) string {
	return cmp.Or(strings.Join(slices.Sorted(maps.Keys(m)), ", "), "none")
}

func (s state) needsReload(want Settings) bool {
	for path, size := range want.Resources {
		if s.resources[path].Size != size {
			return true
		}
	}
	return s.reloadFailed || len(s.differing(want, atReload)) > 0
}

// differing lists the parameters that are set in that mode, and not as wanted.
func (s state) differing(want Settings, mode string) (params []Param) {
	for _, name := range slices.Sorted(maps.Keys(want.Params)) {
		if p := s.params[name]; p.mode() == mode && p.Values[mode] != want.Params[name] {
			params = append(params, p)
		}
	}
	return params
}

// runtimeParams lays the wanted parameters over the present ones.
func (s state) runtimeParams(want Settings) map[string]string {
	params := map[string]string{}
	for name, p := range s.params {
		if p.mode() == atRuntime {
			params[name] = p.Values[atRuntime]
		}
	}
	maps.Copy(params, want.Params)
	return params
}
