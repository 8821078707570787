package bed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
)

// self is this binary, even if its file has been replaced since it started.
const self = "/proc/self/exe"

// ErrNoNamespaces means that this process may not create network namespaces.
var ErrNoNamespaces = errors.New("not allowed to create a network namespace")

// spawnAgent starts an agent in a new network namespace. The namespace has no
// name, so it ends with the agent, and the agent ends with this process. That
// undoes a full table far sooner than the agent could.
func (b *Bed) spawnAgent() (*agent.Client, int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "agent stream"), os.NewFile(uintptr(pair[1]), "agent stream")
	defer theirs.Close()

	cmd := &exec.Cmd{
		Path: self, Args: []string{agent.Name},
		Stdin: theirs, Stdout: theirs, Stderr: os.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET},
	}
	wait, err := start(cmd, 0)
	if err != nil {
		ours.Close()
		if errors.Is(err, os.ErrPermission) || errors.Is(err, unix.ENOSPC) { // or over the limit
			return nil, 0, ErrNoNamespaces
		}
		return nil, 0, fmt.Errorf("starting an agent in a new network namespace: %w", err)
	}
	b.closers = append(b.closers, func() error {
		// An agent that has died already has been reported by its client.
		_ = cmd.Process.Kill()
		_ = wait()
		return ours.Close()
	})
	return agent.NewClient(ours, func() string { return "" }), cmd.Process.Pid, nil
}

// start runs a child that dies with this process, in the network namespace of
// another if neighbour is not zero. Ctrl-C reaches us alone, and we end it.
func start(cmd *exec.Cmd, neighbour int) (wait func() error, err error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig, cmd.SysProcAttr.Setpgid = unix.SIGKILL, true

	// The death signal follows the thread that forked, so that thread waits.
	started := make(chan struct{})
	ended := onThread(neighbour, func() error {
		if err := cmd.Start(); err != nil {
			return err
		}
		started <- struct{}{}
		return cmd.Wait()
	})
	select {
	case <-started:
		return sync.OnceValue(func() error { return <-ended }), nil
	case err := <-ended:
		return nil, err
	}
}

// onThread runs f on a thread of its own, in the network namespace of another
// process if neighbour is not zero. The thread is never unlocked, so the
// runtime ends it with f.
func onThread(neighbour int, f func() error) <-chan error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		// The main thread cannot end, and stands for the process in /proc.
		if unix.Gettid() == unix.Getpid() {
			defer runtime.UnlockOSThread()
			done <- <-onThread(neighbour, f)
			return
		}
		if neighbour != 0 {
			if err := enter(neighbour); err != nil {
				done <- fmt.Errorf("entering the tester's namespace: %w", err)
				return
			}
		}
		done <- f()
	}()
	return done
}

func enter(pid int) error {
	namespace, err := netns.GetFromPid(pid)
	if err != nil {
		return err
	}
	defer namespace.Close()
	return netns.Set(namespace)
}
