package netconf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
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
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

func withState(f func(state *os.File, here Place) error) error {
	here, err := Here()
	if err != nil {
		return err
	}
	state, err := lockState()
	if err != nil {
		return err
	}
	defer state.Close()
	return f(state, here)
}

// eachStateFile visits the journals or the locks, the last name first, and says
// whether a live process holds each. It goes on after an error.
func eachStateFile(suffix string, visit func(file *os.File, held bool, here Place) error) error {
	return withState(func(_ *os.File, here Place) error {
		files, err := os.ReadDir(StateDir())
		errs := []error{err}
		for _, f := range slices.Backward(files) {
			if !strings.HasSuffix(f.Name(), suffix) {
				continue
			}
			file, held, err := tryLock(f.Name(), os.O_RDONLY)
			if err == nil {
				err = visit(file, held, here)
				file.Close()
			}
			errs = append(errs, err)
		}
		return errors.Join(errs...)
	})
}

// tryLock opens a file of the state directory, and locks it unless a live process holds it.
func tryLock(name string, flags int) (file *os.File, held bool, err error) {
	if file, err = os.OpenFile(filepath.Join(StateDir(), name), flags, 0o600); err != nil {
		return nil, false, err
	}
	if err = flock(file, unix.LOCK_EX|unix.LOCK_NB); err != nil && !errors.Is(err, unix.EWOULDBLOCK) {
		return nil, false, errors.Join(err, file.Close())
	}
	return file, err != nil, nil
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

// ErrPortInUse means that another run holds a port.
var ErrPortInUse = errors.New("in use by another run of fwdbench")

// A PortLock keeps other runs off some ports, until Close or the end of the process.
type PortLock struct{ files []*os.File }

// LockPorts locks all of the ports or none. It goes by their names, as a port
// that is in use may have left for another namespace.
func LockPorts(ports ...string) (*PortLock, error) {
	lock := new(PortLock)
	err := withState(func(_ *os.File, here Place) error {
		for _, port := range ports {
			if err := lock.add(port, here); err != nil {
				return errors.Join(err, lock.Close())
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return lock, nil
}

func (l *PortLock) add(port string, here Place) error {
	file, held, err := tryLock(fmt.Sprintf("%s@%d.lock", url.PathEscape(port), here.Namespace), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	l.files = append(l.files, file)
	if held {
		owner, _ := io.ReadAll(file)
		return fmt.Errorf("port %s is %w (process %s); wait for it to end, or use other ports",
			port, ErrPortInUse, bytes.TrimSpace(owner))
	}
	return os.WriteFile(file.Name(), fmt.Appendln(nil, os.Getpid()), 0)
}

// Close frees the ports. Their files stay: removing one would let two
// processes lock two files of one name.
func (l *PortLock) Close() (err error) {
	for _, file := range l.files {
		err = errors.Join(err, file.Close())
	}
	l.files = nil
	return err
}

// CheckNoPortLocked returns [ErrPortInUse] if any run holds any port of this machine.
func CheckNoPortLocked() error {
	var locked string
	err := eachStateFile(".lock", func(file *os.File, held bool, _ Place) error {
		if held {
			locked, _, _ = strings.Cut(filepath.Base(file.Name()), "@")
		}
		return nil
	})
	if locked != "" {
		return fmt.Errorf("port %s is %w; wait for it to end", locked, ErrPortInUse)
	}
	return err
}
