// Package process starts children whose Pdeathsig can be relied on.
package process

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// Self is this binary, even if its file has been replaced since it started.
const Self = "/proc/self/exe"

// Start runs a child, in the network namespace of another process if namespacePID is
// not zero. The thread that forks waits for it, since a Pdeathsig follows that thread.
func Start(cmd *exec.Cmd, namespacePID int) (wait func() error, err error) {
	started := make(chan struct{})
	ended := onThread(func() error {
		if namespacePID != 0 {
			if err := enter(namespacePID); err != nil {
				return fmt.Errorf("entering the namespace of process %d: %w", namespacePID, err)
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
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return err
	}
	defer namespace.Close()
	return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
}
