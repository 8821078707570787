package netconf

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/safchain/ethtool"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// checkMovable says why a port can leave its namespace neither alone nor with its device.
func checkMovable(port string) error {
	link, err := findPort(port)
	if err != nil {
		return err
	}
	features, err := featureStates(port)
	if err != nil {
		return err
	}
	// The feature left the kernel in 6.12, and the attribute came in 6.15.
	const iflaNetnsImmutable = 67
	immutable, err := linkAttribute(link.Attrs().Index, iflaNetnsImmutable)
	if err != nil {
		return err
	}
	feature, known := features["netns-local"]
	pinned := feature.Active || bytes.Equal(immutable, []byte{1})
	if !known && immutable == nil {
		pinned = pinsItsPorts(port)
	}
	if !pinned {
		return nil
	}
	if _, err := WholeDevice(port); err != nil {
		return immovable(port, err)
	}
	return nil
}

// pinsItsPorts goes by the driver, for kernels that do not tell.
func pinsItsPorts(port string) bool {
	driver, _ := ethtool.DriverName(port) // without one it is no switch
	return strings.HasPrefix(driver, "mlxsw_") || slices.Contains([]string{"mlx5e_rep", "prestera", "rocker", "bridge"}, driver)
}

// immovable takes the reason why the port cannot go with its device, if there is one.
func immovable(port string, whole error) error {
	why := fmt.Sprintf("the driver of %s will not let it move to another network namespace", port)
	if whole != nil && !errors.Is(whole, errMovesAlone) {
		return fmt.Errorf("%s alone; %w", why, whole)
	}
	return fmt.Errorf("%s, and in this one a route table could capture the host's own traffic; use another port, "+
		"or set the device up yourself and measure it by the path external", why)
}

func linkAttribute(index int, kind uint16) ([]byte, error) {
	link := nl.NewIfInfomsg(unix.AF_UNSPEC)
	link.Index = int32(index)
	request := nl.NewNetlinkRequest(unix.RTM_GETLINK, 0)
	request.AddData(link)
	answers, err := request.Execute(unix.NETLINK_ROUTE, unix.RTM_NEWLINK)
	if err != nil || len(answers) == 0 {
		return nil, err
	}
	attributes, err := nl.ParseRouteAttrAsMap(answers[0][unix.SizeofIfInfomsg:])
	return attributes[kind].Value, err
}
