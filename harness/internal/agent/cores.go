package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/safchain/ethtool"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/internal/host"
	"github.com/fwdbench/fwdbench/internal/netconf"
)

// CPUs returns those that the agent may use, highest first.
func (c *Client) CPUs(ctx context.Context) ([]host.CPU, error) {
	return call[[]host.CPU](ctx, c, "CPUs", None{})
}

func (s *service) CPUs(_ None, cpus *[]host.CPU) (err error) {
	*cpus, err = host.Local.AllowedCPUs()
	return err
}

// Busy reads a meter of the agent's machine.
func (c *Client) Busy(ctx context.Context, m host.Meter) (host.Busy, error) {
	return call[host.Busy](ctx, c, "Busy", m)
}

func (s *service) Busy(m host.Meter, busy *host.Busy) (err error) {
	*busy, err = host.Local.Busy(m)
	return err
}

// NoteQueues has the ports' queues put back when the agent ends, whoever
// changes them. It is for the agent that has claimed the ports, before it lends them.
func (c *Client) NoteQueues(ctx context.Context, ports []string) error {
	return order(ctx, c, "NoteQueues", ports)
}

func (s *service) NoteQueues(ports []string, _ *None) error {
	return s.do(func() (err error) {
		for _, port := range ports {
			err = errors.Join(err, s.editor.NoteQueues(port))
		}
		return err
	})
}

// A CoresRequest gives a port one queue for each of the router's CPUs.
type CoresRequest struct {
	Port string
	CPUs []int
}

// SetQueues does only that, until EndLoad.
func (c *Client) SetQueues(ctx context.Context, r CoresRequest) error {
	return order(ctx, c, "SetQueues", r)
}

func (s *service) SetQueues(r CoresRequest, _ *None) error {
	return s.do(func() error { return s.load.editor.SetQueues(r.Port, len(r.CPUs)) })
}

// FeedQueues makes a tester's veth put its frames in its peer's queues, until
// EndLoad. While it has TSO, it takes each frame through the peer's stack itself.
func (c *Client) FeedQueues(ctx context.Context, r CoresRequest) error {
	return order(ctx, c, "FeedQueues", r)
}

func (s *service) FeedQueues(r CoresRequest, _ *None) error {
	return s.do(func() error {
		tool, err := ethtool.NewEthtool()
		if err != nil {
			return err
		}
		defer tool.Close()
		features, err := tool.Features(r.Port)
		for name, on := range features {
			if on && strings.HasPrefix(name, "tx-tcp") && err == nil {
				err = s.load.editor.SetFeature(r.Port, name, false)
			}
		}
		if err != nil {
			return err
		}
		return s.load.setVethQueues(r)
	})
}

// setVethQueues spares a kernel before 5.15, which cannot, the asking for one.
func (l *loadState) setVethQueues(r CoresRequest) error {
	if err := l.editor.SetQueues(r.Port, len(r.CPUs)); len(r.CPUs) > 1 || !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// Pollers are the kernel's threads that poll a port.
type Pollers struct {
	Threads []int // none if they are hidden, as from a container
	Pinned  bool  // else the scheduler places them: only the host's root may
}

// PollOnCores has a router's veth polled by a kernel thread for each of the
// CPUs, until EndLoad. No XDP program may be attached.
func (c *Client) PollOnCores(ctx context.Context, r CoresRequest) (Pollers, error) {
	return call[Pollers](ctx, c, "PollOnCores", r)
}

func (s *service) PollOnCores(r CoresRequest, pollers *Pollers) error {
	return s.do(func() (err error) {
		if pollers.Threads, err = s.load.startThreads(r); err != nil {
			return coresRefused(err)
		}
		for i, thread := range pollers.Threads {
			var cpu unix.CPUSet
			cpu.Set(r.CPUs[i])
			if err := unix.SchedSetaffinity(thread, &cpu); errors.Is(err, os.ErrPermission) {
				return nil
			} else if err != nil {
				return fmt.Errorf("moving the router's thread to CPU %d: %w", r.CPUs[i], err)
			}
			// A NIC's softirq comes before any program too. Without this there is only more noise.
			_ = unix.Setpriority(unix.PRIO_PROCESS, thread, -20)
			pollers.Pinned = true
		}
		return nil
	})
}

func coresRefused(err error) error {
	switch {
	case errors.Is(err, os.ErrPermission):
		return unsupportedError("a core of its own for a router on veth needs root")
	case errors.Is(err, os.ErrNotExist), errors.Is(err, unix.EOPNOTSUPP):
		return unsupportedError("a core of its own for a router on veth needs Linux 5.13")
	}
	return err
}

// startThreads knows the port's threads by their being new, since their names
// tell no namespace. If another program has started some too, it starts over.
func (l *loadState) startThreads(r CoresRequest) ([]int, error) {
	sysfs, err := ownSysfs()
	if err != nil {
		return nil, err
	}
	threaded := netconf.Attribute{Path: sysfs + "/class/net/" + r.Port + "/threaded", Value: "1", Purpose: "polling " + r.Port + " in threads"}
	for range 5 {
		if err := errors.Join(l.setVethQueues(r), l.editor.SetFeature(r.Port, "rx-gro", true)); err != nil {
			return nil, err
		}
		before := host.Local.NAPIThreads()
		if err := l.editor.SetAttributes(threaded); err != nil {
			return nil, err
		}
		threads := slices.DeleteFunc(host.Local.NAPIThreads(), func(id int) bool { return slices.Contains(before, id) })
		if len(threads) == len(r.CPUs) || len(threads) == 0 {
			return threads, nil
		}
		if err := l.editor.Undo(); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the kernel's threads that poll %s cannot be told from others", r.Port)
}

// ownSysfs returns a path to a sysfs that shows this network namespace. It is
// mounted nowhere, and ends with the process.
var ownSysfs = sync.OnceValues(func() (string, error) {
	config, err := unix.Fsopen("sysfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return "", os.NewSyscallError("fsopen", err)
	}
	defer unix.Close(config)
	if err := unix.FsconfigCreate(config); err != nil {
		return "", os.NewSyscallError("fsconfig", err)
	}
	mount, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
	return fmt.Sprint("/proc/self/fd/", mount), os.NewSyscallError("fsmount", err)
})
