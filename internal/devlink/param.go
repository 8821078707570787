package devlink

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/nlattr"
)

// A Param is a driver's parameter. Its values are written as the devlink tool
// writes them, and go by when they take effect: "runtime" at once, "driverinit"
// at the next reload, and "permanent" once the firmware restarts.
type Param struct {
	Name   string
	Values map[string]string
	kind   uint8
}

const (
	atRuntime = "runtime"
	atReload  = "driverinit"
)

// The kinds of value, which are the kernel's NLA_* types.
const (
	kindU8 = 1 + iota
	kindU16
	kindU32
	kindU64
	kindString
	kindFlag
)

// Params lists the device's parameters.
func (d Device) Params() ([]Param, error) {
	return list(d, "parameters", unix.DEVLINK_CMD_PARAM_GET, func(a nlattr.Attrs) Param {
		a = a.Get(unix.DEVLINK_ATTR_PARAM)
		p := Param{a.Text(unix.DEVLINK_ATTR_PARAM_NAME), map[string]string{}, uint8(a.Uint(unix.DEVLINK_ATTR_PARAM_TYPE))}
		for _, v := range a.Each(unix.DEVLINK_ATTR_PARAM_VALUES_LIST, unix.DEVLINK_ATTR_PARAM_VALUE) {
			p.Values[word(v.Uint(unix.DEVLINK_ATTR_PARAM_VALUE_CMODE), atRuntime, atReload, "permanent")] = p.decode(v)
		}
		return p
	})
}

// mode says how we would set the parameter. It is empty for one that lives in
// flash alone, where no run has any business.
func (p Param) mode() string {
	for _, mode := range []string{atRuntime, atReload} {
		if _, ok := p.Values[mode]; ok {
			return mode
		}
	}
	return ""
}

func (p Param) decode(value nlattr.Attrs) string {
	const data = unix.DEVLINK_ATTR_PARAM_VALUE_DATA
	switch p.kind {
	case kindString:
		return value.Text(data)
	case kindFlag: // true by its presence; newer kernels may spell it out
		return strconv.FormatBool(value.Get(data) != nil && (len(value.Get(data)) == 0 || value.Uint(data) != 0))
	}
	return strconv.FormatUint(value.Uint(data), 10)
}

// encode returns nil for a flag that is false.
func (p Param) encode(value string) ([]byte, error) {
	switch {
	case p.kind == kindString:
		return append([]byte(value), 0), nil
	case p.kind == kindFlag && value == "true":
		return []byte{}, nil
	case p.kind == kindFlag && value == "false":
		return nil, nil
	case p.kind == kindFlag:
		return nil, fmt.Errorf("the parameter %s takes true or false, not %q", p.Name, value)
	case p.kind < kindU8 || p.kind > kindU64:
		return nil, errs.Unsupportedf("the parameter %s is of an unknown type", p.Name)
	}
	bits := 8 << (p.kind - kindU8)
	n, err := strconv.ParseUint(value, 10, bits)
	if err != nil || strconv.FormatUint(n, 10) != value {
		return nil, fmt.Errorf("the parameter %s takes a decimal number of up to %d bits, not %q", p.Name, bits, value)
	}
	sized := []any{kindU8: uint8(n), kindU16: uint16(n), kindU32: uint32(n), kindU64: n}
	return binary.Append(nil, binary.NativeEndian, sized[p.kind])
}

func (d Device) setParam(p Param, value string) error {
	data, err := p.encode(value)
	if err != nil {
		return err
	}
	mode := uint8(unix.DEVLINK_PARAM_CMODE_RUNTIME)
	if p.mode() == atReload {
		mode = unix.DEVLINK_PARAM_CMODE_DRIVERINIT
	}
	return d.set("setting "+p.Name+" to "+value, unix.DEVLINK_CMD_PARAM_SET, func(e *netlink.AttributeEncoder) {
		e.String(unix.DEVLINK_ATTR_PARAM_NAME, p.Name)
		e.Uint8(unix.DEVLINK_ATTR_PARAM_TYPE, p.kind)
		e.Uint8(unix.DEVLINK_ATTR_PARAM_VALUE_CMODE, mode)
		if data != nil {
			e.Bytes(unix.DEVLINK_ATTR_PARAM_VALUE_DATA, data)
		}
	})
}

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
func (d Device) Resources() ([]Resource, error) {
	a, err := d.get("resources", unix.DEVLINK_CMD_RESOURCE_DUMP)
	return resourcesUnder("", a), err
}

func resourcesUnder(parent string, a nlattr.Attrs) (all []Resource) {
	for _, a := range a.Each(unix.DEVLINK_ATTR_RESOURCE_LIST, unix.DEVLINK_ATTR_RESOURCE) {
		r := Resource{
			Path:     parent + "/" + a.Text(unix.DEVLINK_ATTR_RESOURCE_NAME),
			Size:     a.Uint(unix.DEVLINK_ATTR_RESOURCE_SIZE),
			NextSize: a.Uint(unix.DEVLINK_ATTR_RESOURCE_SIZE),
			Counted:  a.Get(unix.DEVLINK_ATTR_RESOURCE_OCC) != nil,
			Occupied: a.Uint(unix.DEVLINK_ATTR_RESOURCE_OCC),
			id:       a.Uint(unix.DEVLINK_ATTR_RESOURCE_ID),
		}
		if a.Get(unix.DEVLINK_ATTR_RESOURCE_SIZE_NEW) != nil {
			r.NextSize = a.Uint(unix.DEVLINK_ATTR_RESOURCE_SIZE_NEW)
		}
		all = append(append(all, r), resourcesUnder(r.Path, a)...)
	}
	return all
}

func (d Device) resize(r Resource, size uint64) error {
	return d.set(fmt.Sprintf("resizing %s to %d", r.Path, size), unix.DEVLINK_CMD_RESOURCE_SET, func(e *netlink.AttributeEncoder) {
		e.Uint64(unix.DEVLINK_ATTR_RESOURCE_ID, r.id)
		e.Uint64(unix.DEVLINK_ATTR_RESOURCE_SIZE, size)
	})
}
