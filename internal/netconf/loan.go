package netconf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// Lend moves ports into the network namespace of a process. Undo brings them
// back as they were, whatever has become of that process, provided that they
// passed CheckSpare. The Editor must have a journal.
func (e *Editor) Lend(pid int, ports ...string) error { return e.lend(pid, ports, nil) }

func (e *Editor) lend(pid int, ports []string, devices []deviceState) error {
	if e.journal == nil {
		return errors.New("ports are lent only under a journal")
	}
	pin, err := filepath.Abs(fmt.Sprintf("%s-%d.netns", strings.TrimSuffix(e.journal.file.Name(), journalSuffix), pid))
	if err != nil {
		return err
	}
	l := loan{Pin: pin, Devices: devices, Boot: e.journal.place.Boot, Cookie: e.journal.place.Cookie}
	for _, name := range ports {
		port, err := readPortState(name)
		if err != nil {
			return err
		}
		l.Ports = append(l.Ports, port)
	}
	if err := e.record(l); err != nil {
		return err
	}
	return l.lend(pid)
}

// A loan is a namespace that has some of our ports. A bind mount pins it until
// they are back, because a veth would die with it.
type loan struct {
	Pin     string
	Ports   []portState
	Devices []deviceState `json:",omitempty"` // that went whole
	Boot    string
	Cookie  uint64 `json:",omitempty"` // of the namespace that lent them
}

func (l loan) lend(pid int) error {
	if err := os.WriteFile(l.Pin, nil, 0o600); err != nil {
		return err
	}
	if err := unix.Mount(fmt.Sprintf("/proc/%d/ns/net", pid), l.Pin, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("pinning a network namespace at %s: %w", l.Pin, err)
	}
	away, err := os.Open(l.Pin)
	if err != nil {
		return err
	}
	defer away.Close()
	for _, port := range l.Ports {
		err := move(port.Index, netns.NsHandle(away.Fd()), 0)
		if errors.Is(err, unix.EINVAL) { // some kernels cannot tell CheckSpare
			_, whole := WholeDevice(port.Link.Port)
			return immovable(port.Link.Port, whole)
		}
		if err != nil {
			return fmt.Errorf("moving %s into a namespace of its own: %w", port.Link.Port, err)
		}
	}
	for _, device := range l.Devices {
		if err := device.sendTo(away); err != nil {
			return err
		}
	}
	return nil
}

func (l loan) undo() error {
	now, err := here()
	if err != nil {
		return err
	}
	if l.Cookie != 0 && l.Cookie != now.Cookie {
		// Their home is gone. The kernel returns real ports to the first namespace.
		l.Ports, l.Devices = nil, nil
	}
	if err := l.unpin(); err != nil || now.Boot != l.Boot {
		return err
	}
	var errs []error
	for _, port := range l.Ports {
		errs = append(errs, port.restore())
	}
	for _, device := range l.Devices {
		errs = append(errs, device.undo())
	}
	return errors.Join(errs...)
}

// A reboot brings the ports back, but leaves the file under the mount.
func (loan) outlastsBoot() {}

// unpin lets the namespace end, once the ports are out of it.
func (l loan) unpin() error {
	var filesystem unix.Statfs_t
	err := unix.Statfs(l.Pin, &filesystem)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l.Pin, err)
	}
	if filesystem.Type == unix.NSFS_MAGIC {
		if err := l.recall(); err != nil {
			return err
		}
		if err := unix.Unmount(l.Pin, unix.MNT_DETACH); err != nil {
			return fmt.Errorf("unmounting %s: %w", l.Pin, err)
		}
	}
	return os.Remove(l.Pin)
}

func (l loan) recall() error {
	return visit(l.Pin, func(home netns.NsHandle) error {
		var errs []error
		for _, port := range l.Ports {
			errs = append(errs, ifPresent(port.Link.Port, func(link netlink.Link) error {
				err := move(link.Attrs().Index, home, port.Index)
				if errors.Is(err, unix.EBUSY) { // another link has the index now
					err = move(link.Attrs().Index, home, 0)
				}
				if err != nil {
					return fmt.Errorf("bringing %s back from the namespace %s: %w", port.Link.Port, l.Pin, err)
				}
				return nil
			}))
		}
		for _, device := range l.Devices {
			errs = append(errs, device.sendHome(home))
		}
		return errors.Join(errs...)
	})
}

// move sends a link to a namespace, and asks for newIndex there unless it is
// zero. Kernels before 5.13 ignore that, and keep the index if it is free.
func move(index int, to netns.NsHandle, newIndex int) error {
	link := nl.NewIfInfomsg(unix.AF_UNSPEC)
	link.Index = int32(index)
	request := nl.NewNetlinkRequest(unix.RTM_SETLINK, unix.NLM_F_ACK)
	request.AddData(link)
	request.AddData(nl.NewRtAttr(unix.IFLA_NET_NS_FD, nl.Uint32Attr(uint32(to))))
	if newIndex != 0 {
		request.AddData(nl.NewRtAttr(unix.IFLA_NEW_IFINDEX, nl.Uint32Attr(uint32(newIndex))))
	}
	_, err := request.Execute(unix.NETLINK_ROUTE, 0)
	return err
}

// visit runs f on a thread that is in the namespace at path for that long.
func visit(path string, f func(home netns.NsHandle) error) error {
	away, err := netns.GetFromPath(path)
	if err != nil {
		return fmt.Errorf("opening the namespace %s: %w", path, err)
	}
	defer away.Close()

	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		home, err := netns.Get()
		if err != nil {
			done <- err
			return
		}
		defer home.Close()
		if err = netns.Set(away); err == nil {
			err = f(home)
		}
		if netns.Set(home) == nil { // or else the thread ends with this goroutine
			runtime.UnlockOSThread()
		}
		done <- err
	}()
	return <-done
}
