// Package netdev asks the kernel's netdev family what a port's driver can do.
package netdev

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/mdlayher/genetlink"
	"github.com/mdlayher/netlink"

	"github.com/fwdbench/fwdbench/internal/nlattr"
)

// XDPFeatures is a set of NETDEV_XDP_ACT_* flags.
type XDPFeatures uint64

// From linux/netdev.h.
const (
	XDPBasic    XDPFeatures = 1 << iota // the driver runs programs
	XDPRedirect                         // which may redirect
	XDPTransmit                         // it sends frames that are redirected to it
	XSKZeroCopy
)

// Has reports whether all of those features are in the set.
func (f XDPFeatures) Has(features XDPFeatures) bool { return f&features == features }

// XDP returns what the driver of a port declares. Before Linux 6.3 the error is errors.ErrUnsupported.
func XDP(index int) (XDPFeatures, error) {
	const get, ifindex, xdpFeatures = 1, 1, 3
	conn, err := genetlink.Dial(nil)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	family, err := conn.GetFamily("netdev")
	if errors.Is(err, fs.ErrNotExist) {
		return 0, errors.ErrUnsupported
	} else if err != nil {
		return 0, err
	}

	message := genetlink.Message{Header: genetlink.Header{Command: get, Version: family.Version}, Data: nlattr.Uint(ifindex, uint32(index))}
	answers, err := conn.Execute(message, family.ID, netlink.Request)
	if err != nil || len(answers) == 0 {
		return 0, fmt.Errorf("asking for a port's XDP features: %w", err)
	}
	return XDPFeatures(nlattr.Attrs(answers[0].Data).Uint(xdpFeatures)), nil
}
