// Package process starts children that cannot outlive us.
package process

import (
	"fmt"
	"os/exec"
	"runtime"
	"sync"
	"syscall"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// Self is this binary, even if its file has been replaced since it started.
const Self = "/proc/self/exe"

// Start runs a child that dies with this process, in the network namespace of
// another if neighbour is not zero. Ctrl-C reaches us alone, and we end it.
func Start(cmd *exec.Cmd, neighbour int) (wait func() error, err error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig, cmd.SysProcAttr.Setpgid = unix.SIGKILL, true

	// The death signal follows the thread that forked, so that thread waits.
	started := make(chan struct{})
	ended := onThread(func() error {
		if neighbour != 0 {
			if err := enter(neighbour); err != nil {
				return fmt.Errorf("entering the namespace of process %d: %w", neighbour, err)
			}
		}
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

// onThread runs f on a thread that is never unlocked, so that the runtime ends
// it with f, in whatever namespace it then is.
func onThread(f func() error) <-chan error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		// The main thread cannot end, and stands for the process in /proc.
		if unix.Gettid() == unix.Getpid() {
			defer runtime.UnlockOSThread()
			done <- <-onThread(f)
			return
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
