package devlink

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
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
func (c *Client) Params(d Device) ([]Param, error) {
	return list(c, d, "parameters", unix.DEVLINK_CMD_PARAM_GET, func(a attributes) Param {
		a = a.nest(unix.DEVLINK_ATTR_PARAM)
		p := Param{a.text(unix.DEVLINK_ATTR_PARAM_NAME), map[string]string{}, uint8(a.number(unix.DEVLINK_ATTR_PARAM_TYPE))}
		for _, v := range a.nests(unix.DEVLINK_ATTR_PARAM_VALUES_LIST, unix.DEVLINK_ATTR_PARAM_VALUE) {
			p.Values[v.word(unix.DEVLINK_ATTR_PARAM_VALUE_CMODE, atRuntime, atReload, "permanent")] = p.decode(v)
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

func (p Param) decode(value attributes) string {
	const data = unix.DEVLINK_ATTR_PARAM_VALUE_DATA
	switch p.kind {
	case kindString:
		return value.text(data)
	case kindFlag: // true by its presence; newer kernels may spell it out
		return strconv.FormatBool(value.has(data) && (len(value.value(data)) == 0 || value.number(data) != 0))
	}
	return strconv.FormatUint(value.number(data), 10)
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
		return nil, unsupportedf("the parameter %s is of an unknown type", p.Name)
	}
	bits := 8 << (p.kind - kindU8)
	n, err := strconv.ParseUint(value, 10, bits)
	if err != nil || strconv.FormatUint(n, 10) != value {
		return nil, fmt.Errorf("the parameter %s takes a decimal number of up to %d bits, not %q", p.Name, bits, value)
	}
	sized := []any{kindU8: uint8(n), kindU16: uint16(n), kindU32: uint32(n), kindU64: n}
	return binary.Append(nil, binary.NativeEndian, sized[p.kind])
}

func (c *Client) setParam(d Device, p Param, value string) error {
	data, err := p.encode(value)
	if err != nil {
		return err
	}
	mode := uint8(unix.DEVLINK_PARAM_CMODE_RUNTIME)
	if p.mode() == atReload {
		mode = unix.DEVLINK_PARAM_CMODE_DRIVERINIT
	}
	return c.set(d, "setting "+p.Name+" to "+value, unix.DEVLINK_CMD_PARAM_SET, func(e *netlink.AttributeEncoder) {
		e.String(unix.DEVLINK_ATTR_PARAM_NAME, p.Name)
		e.Uint8(unix.DEVLINK_ATTR_PARAM_TYPE, p.kind)
		e.Uint8(unix.DEVLINK_ATTR_PARAM_VALUE_CMODE, mode)
		if data != nil {
			e.Bytes(unix.DEVLINK_ATTR_PARAM_VALUE_DATA, data)
		}
	})
}
