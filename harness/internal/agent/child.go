package agent

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/internal/process"
)

// ErrNoNamespaces means that this process may not create network namespaces.
var ErrNoNamespaces = errors.New("not allowed to create a network namespace")

// A Child is an agent born in a new network namespace, and the stream to it.
// The namespace has no name, so it ends with the child, and the child ends with
// this process. That undoes a full table far sooner than the agent could.
type Child struct {
	*os.File
	PID  int
	kill func()
}

// StartChild starts one on this machine.
func StartChild() (*Child, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "agent stream"), os.NewFile(uintptr(pair[1]), "agent stream")
	defer theirs.Close()

	cmd := &exec.Cmd{
		Path: process.Self, Args: []string{Name},
		Stdin: theirs, Stdout: theirs, Stderr: os.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET},
	}
	wait, err := process.Start(cmd, 0)
	if err != nil {
		ours.Close()
		if errors.Is(err, os.ErrPermission) || errors.Is(err, unix.ENOSPC) { // or over the limit
			return nil, ErrNoNamespaces
		}
		return nil, fmt.Errorf("starting an agent in a new network namespace: %w", err)
	}
	return &Child{ours, cmd.Process.Pid, func() {
		// A child that has died already has been reported by its client.
		_ = cmd.Process.Kill()
		_ = wait()
	}}, nil
}

// Close kills the child.
func (c *Child) Close() error {
	c.kill()
	return c.File.Close()
}
