package guest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A workshop is the sole right to change the cache, with a scratch directory
// and a process group to work in. Things enter the cache whole, by rename.
type workshop struct {
	cache, scratch string
	progress       func(string)

	lock *os.File
	// The warden leads the group and kills it when the leash closes, as it does
	// however this process ends. A parent-death signal would reach make, but not
	// the compilers under it.
	warden *exec.Cmd
	leash  io.Closer
}

func openWorkshop(ctx context.Context, cache string, progress func(string)) (*workshop, error) {
	if progress == nil {
		progress = func(string) {}
	}
	w := &workshop{cache: cache, scratch: filepath.Join(cache, "scratch"), progress: progress}
	var err error
	if err = os.MkdirAll(cache, 0o755); err == nil {
		w.lock, err = os.OpenFile(filepath.Join(cache, "lock"), os.O_CREATE|os.O_RDWR, 0o644)
	}
	if err != nil {
		return nil, unavailable("%v; set FWDBENCH_CACHE to a directory that you can write to", err)
	}
	if err := w.moveIn(ctx); err != nil {
		w.lock.Close()
		return nil, err
	}
	return w, nil
}

func (w *workshop) moveIn(ctx context.Context) (err error) {
	if err := w.waitForLock(ctx); err != nil {
		return err
	}
	if err := os.RemoveAll(w.scratch); err != nil { // a killed process leaves one
		return err
	}
	if err := os.Mkdir(w.scratch, 0o700); err != nil {
		return err
	}
	w.warden = exec.Command("/bin/sh", "-c", "read _; kill -KILL 0")
	w.warden.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	w.warden.ExtraFiles = []*os.File{w.lock} // held for as long as the group lives
	if w.leash, err = w.warden.StdinPipe(); err != nil {
		return err
	}
	return w.warden.Start()
}

func (w *workshop) waitForLock(ctx context.Context) error {
	for first := true; ; first = false {
		err := unix.Flock(int(w.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return os.NewSyscallError("flock", err)
		}
		if first {
			w.progress("waiting for another fwdbench that is preparing a guest")
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (w *workshop) close() {
	w.leash.Close()
	_ = w.warden.Wait()         // it kills itself too
	_ = os.RemoveAll(w.scratch) // or else the next workshop does
	w.lock.Close()
}

// path returns a name in the scratch directory.
func (w *workshop) path(elem ...string) string {
	return filepath.Join(w.scratch, filepath.Join(elem...))
}

// command returns a command that runs in the scratch directory and dies with the workshop.
func (w *workshop) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	group := w.warden.Process.Pid
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = w.scratch
	cmd.Env = append(os.Environ(), "LC_ALL=C", "TMPDIR="+w.scratch)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	cmd.Cancel = func() error { return unix.Kill(-group, unix.SIGKILL) }
	return cmd
}

// output runs cmd and returns what it printed. An error quotes its complaints.
func output(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, lastLines(stderr.String(), 20))
	}
	return out, nil
}

func (w *workshop) run(ctx context.Context, name string, args ...string) error {
	_, err := output(ctx, w.command(ctx, name, args...))
	return err
}

// publish moves a finished file or directory into the cache. The sync keeps a
// power cut from leaving the name without the contents.
func (w *workshop) publish(from, to string) error {
	if err := unix.Syncfs(int(w.lock.Fd())); err != nil {
		return os.NewSyscallError("syncfs", err)
	}
	return os.Rename(from, to)
}

// link points name at its sibling dir, in one step.
func (w *workshop) link(name, dir string) error {
	if err := os.Symlink(filepath.Base(dir), w.path("link")); err != nil {
		return err
	}
	return os.Rename(w.path("link"), name)
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
