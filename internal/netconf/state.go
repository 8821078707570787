package netconf

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// StateDir is where journals and locks are kept.
func StateDir() string { return cmp.Or(os.Getenv("FWDBENCH_STATE"), "/var/lib/fwdbench") }

// lockState waits for the state directory, and holds it until the file is
// closed. It is held while a journal or a lock is made and while a journal is
// undone, so that nobody sees any of these half done.
func lockState() (*os.File, error) {
	if err := os.MkdirAll(StateDir(), 0o700); err != nil {
		return nil, fmt.Errorf("%w; run as root, or set FWDBENCH_STATE to a directory that you can write", err)
	}
	dir, err := os.Open(StateDir())
	if err != nil {
		return nil, err
	}
	if err := flock(dir, unix.LOCK_EX); err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

// tryLock reports false if a live process holds the file.
func tryLock(f *os.File) (bool, error) {
	err := flock(f, unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

func flock(f *os.File, how int) error {
	for {
		switch err := unix.Flock(int(f.Fd()), how); {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EINTR):
			return &os.PathError{Op: "flock", Path: f.Name(), Err: err}
		}
	}
}

// A place is where a port's name means that port. Namespaces share a state directory.
type place struct {
	Boot      string `json:"boot"`
	Namespace uint64 `json:"netns"` // its inode
}

func here() (place, error) {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return place{}, err
	}
	var namespace unix.Stat_t
	if err := unix.Stat("/proc/thread-self/ns/net", &namespace); err != nil {
		return place{}, fmt.Errorf("identifying the network namespace: %w", err)
	}
	return place{strings.TrimSpace(string(boot)), namespace.Ino}, nil
}
