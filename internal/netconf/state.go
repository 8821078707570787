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
	Namespace uint64 `json:"netns"`            // its inode, which a later namespace may get
	Cookie    uint64 `json:"cookie,omitempty"` // which none will; 0 before Linux 5.14
}

// ended reports whether p's namespace is gone, and has left its inode to now's.
func (p place) ended(now place) bool {
	return p.Boot == now.Boot && p.Namespace == now.Namespace && p.Cookie != now.Cookie && p.Cookie != 0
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
	at := place{Boot: strings.TrimSpace(string(boot)), Namespace: namespace.Ino}
	err = withSocket(func(fd int) (err error) {
		at.Cookie, err = unix.GetsockoptUint64(fd, unix.SOL_SOCKET, unix.SO_NETNS_COOKIE)
		return err
	})
	if err != nil && !errors.Is(err, unix.ENOPROTOOPT) {
		return place{}, fmt.Errorf("identifying the network namespace: %w", err)
	}
	return at, nil
}
