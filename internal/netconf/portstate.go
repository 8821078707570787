package netconf

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/safchain/ethtool"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// portState is what a port loses on its way through another namespace, or may
// be left with by a process that was killed there.
type portState struct {
	Link     linkState
	Index    int
	MAC      net.HardwareAddr `json:",omitempty"`
	Features map[string]bool  // as requested, of those that can change
	Sysctls  []sysctl
	Stamping *unix.HwTstampConfig // nil if the driver does not tell
}

func readPortState(name string) (portState, error) {
	link, err := findPort(name)
	if err != nil {
		return portState{}, err
	}
	attrs := link.Attrs()
	features, err := requestedFeatures(name)
	return portState{
		Link:     linkState{name, attrs.MTU, attrs.Flags&net.FlagUp != 0},
		Index:    attrs.Index,
		MAC:      attrs.HardwareAddr,
		Features: features,
		Sysctls:  portSysctls(name),
		Stamping: readStamping(name),
	}, err
}

// restore sets the sysctls before the port comes up, so that it sends no router
// solicitation that its owner had turned off, and again after, as coming up
// resets IPv6's MTU. Features follow them, since forwarding turns LRO off.
func (s portState) restore() error {
	return ifPresent(s.Link.Port, func(link netlink.Link) error {
		if s.MAC != nil && !bytes.Equal(link.Attrs().HardwareAddr, s.MAC) { // ours is gone, and another has its name
			return nil
		}
		var errs []error
		if link.Attrs().Flags&net.FlagUp == 0 {
			errs = append(errs, linkState{s.Link.Port, s.Link.MTU, false}.apply(link), s.restoreSysctls())
		}
		return errors.Join(append(errs, s.Link.undo(), s.restoreSysctls(), s.restoreFeatures(), s.restoreStamping())...)
	})
}

func portSysctls(port string) []sysctl {
	var sysctls []sysctl
	for _, group := range []string{"ipv4/conf", "ipv4/neigh", "ipv6/conf", "ipv6/neigh", "mpls/conf"} {
		dir := filepath.Join(sysctlRoot, "net", group, port)
		files, _ := os.ReadDir(dir) // the kernel may lack the protocol
		// Backwards, as setting stable_secret overwrites addr_gen_mode.
		for _, file := range slices.Backward(files) {
			if file.Name() == "retrans_time" || file.Name() == "base_reachable_time" { // coarser views of *_ms
				continue
			}
			info, statErr := file.Info()
			s, readErr := readSysctl(filepath.Join(dir, file.Name())) // fails for a secret that is not set
			if statErr == nil && readErr == nil && info.Mode()&0o200 != 0 {
				sysctls = append(sysctls, s)
			}
		}
	}
	return sysctls
}

func (s portState) restoreSysctls() error {
	var errs []error
	for _, old := range s.Sysctls {
		if now, _ := readSysctl(old.Path); now != old {
			errs = append(errs, old.undo())
		}
	}
	return errors.Join(errs...)
}

func featureStates(port string) (map[string]ethtool.FeatureState, error) {
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return nil, err
	}
	defer tool.Close()
	states, err := tool.FeaturesWithState(port)
	if err != nil {
		return nil, fmt.Errorf("reading the features of %s: %w", port, err)
	}
	return states, nil
}

func requestedFeatures(port string) (map[string]bool, error) {
	states, err := featureStates(port)
	requested := map[string]bool{}
	for name, state := range states {
		if state.Available {
			requested[name] = state.Requested
		}
	}
	return requested, err
}

func (s portState) restoreFeatures() error {
	now, err := requestedFeatures(s.Link.Port)
	errs := []error{err}
	for name, on := range now {
		if old, ok := s.Features[name]; ok && old != on {
			errs = append(errs, feature{s.Link.Port, name, old}.apply())
		}
	}
	return errors.Join(errs...)
}

func readStamping(port string) (config *unix.HwTstampConfig) {
	err := withSocket(func(fd int) (err error) {
		config, err = unix.IoctlGetHwTstamp(fd, port)
		return err
	})
	if err != nil {
		return nil
	}
	return config
}

func (s portState) restoreStamping() error {
	if now := readStamping(s.Link.Port); s.Stamping == nil || now == nil || *now == *s.Stamping {
		return nil
	}
	if err := withSocket(func(fd int) error { return unix.IoctlSetHwTstamp(fd, s.Link.Port, s.Stamping) }); err != nil {
		return fmt.Errorf("restoring the hardware timestamping of %s: %w", s.Link.Port, err)
	}
	return nil
}

func withSocket(f func(fd int) error) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return f(fd)
}
