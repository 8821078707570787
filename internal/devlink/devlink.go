// Package devlink speaks the kernel's devlink protocol: what a NIC or switch is,
// how it is set, how full it is, and what it has trapped. Routes do not travel
// this way.
//
// Each call acts on the calling thread's network namespace.
// A device answers only the commands that its driver implements. The error for
// any other is [errors.ErrUnsupported], and errors keep the driver's own words.
package devlink

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/mdlayher/genetlink"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/nlattr"
)

// list reads the device's objects of one kind.
func list[T any](d Device, what string, command uint8, parse func(nlattr.Attrs) T) ([]T, error) {
	answers, err := d.execute(command, netlink.Dump, nil)
	if err != nil {
		return nil, fmt.Errorf("reading the %s of %s: %w", what, d, err)
	}
	var all []T
	for _, a := range answers {
		if deviceIn(a) == d { // older kernels answer for every device
			all = append(all, parse(a))
		}
	}
	return all, nil
}

// get returns all the attributes of the answer, which may come in several parts.
func (d Device) get(what string, command uint8) (nlattr.Attrs, error) {
	answers, err := d.execute(command, 0, nil)
	if err != nil {
		return nil, fmt.Errorf("reading the %s of %s: %w", what, d, err)
	}
	return slices.Concat(answers...), nil
}

func (d Device) set(doing string, command uint8, encode func(*netlink.AttributeEncoder)) error {
	if _, err := d.execute(command, netlink.Acknowledge, encode); err != nil {
		return fmt.Errorf("%s on %s: %w", doing, d, err)
	}
	return nil
}

func (d Device) execute(command uint8, flags netlink.HeaderFlags, encode func(*netlink.AttributeEncoder)) ([]nlattr.Attrs, error) {
	request := netlink.NewAttributeEncoder()
	if d != (Device{}) {
		request.String(unix.DEVLINK_ATTR_BUS_NAME, d.Bus)
		request.String(unix.DEVLINK_ATTR_DEV_NAME, d.Name)
	}
	if encode != nil {
		encode(request)
	}
	data, err := request.Encode()
	if err != nil {
		return nil, err
	}
	messages, err := exchange(command, flags, data)
	if op, ok := errors.AsType[*netlink.OpError](err); ok {
		return nil, refusal{op.Err, op.Message}
	}
	if err != nil || flags&netlink.Acknowledge != 0 {
		return nil, err
	}
	answers := make([]nlattr.Attrs, len(messages))
	for i, m := range messages {
		answers[i] = m.Data
	}
	return answers, nil
}

func exchange(command uint8, flags netlink.HeaderFlags, data []byte) ([]genetlink.Message, error) {
	conn, err := genetlink.Dial(nil)
	if err != nil {
		return nil, fmt.Errorf("opening a devlink socket: %w", err)
	}
	defer conn.Close()
	family, err := conn.GetFamily(unix.DEVLINK_GENL_NAME)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errs.Unsupported("this kernel has no devlink")
	}
	if err := errors.Join(err, conn.SetOption(netlink.ExtendedAcknowledge, true)); err != nil {
		return nil, err
	}
	header := genetlink.Header{Command: command, Version: family.Version}
	return conn.Execute(genetlink.Message{Header: header, Data: data}, family.ID, netlink.Request|flags)
}

// A refusal is an errno, in better words if there are any.
type refusal struct {
	errno error
	words string
}

func (r refusal) Unwrap() error { return r.errno }

func (r refusal) Error() string {
	if r.words == "" {
		return r.errno.Error()
	}
	return r.words
}

// word reads an enumeration, whose names are given in order.
func word(n uint64, names ...string) string {
	if n < uint64(len(names)) {
		return names[n]
	}
	return strconv.FormatUint(n, 10)
}
