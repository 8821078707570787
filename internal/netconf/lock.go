package netconf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
)

// ErrPortInUse means that another run holds a port.
var ErrPortInUse = errors.New("in use by another run of fwdbench")

// A PortLock keeps other runs off some ports, until Close or the end of the process.
type PortLock struct{ files []*os.File }

// LockPorts locks all of the ports or none. It goes by their names, as a port
// that is in use may have left for another namespace.
func LockPorts(ports ...string) (*PortLock, error) {
	at, err := here()
	if err != nil {
		return nil, err
	}
	state, err := lockState()
	if err != nil {
		return nil, err
	}
	defer state.Close()

	lock := new(PortLock)
	for _, port := range ports {
		if err := lock.add(port, at); err != nil {
			return nil, errors.Join(err, lock.Close())
		}
	}
	return lock, nil
}

func (l *PortLock) add(port string, at place) error {
	name := fmt.Sprintf("%s@%d.lock", url.PathEscape(port), at.Namespace)
	file, err := os.OpenFile(filepath.Join(StateDir(), name), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	l.files = append(l.files, file)

	locked, err := tryLock(file)
	if err != nil {
		return err
	}
	if !locked {
		owner, _ := io.ReadAll(file)
		return fmt.Errorf("port %s is %w (process %s); wait for it to end, or use other ports",
			port, ErrPortInUse, bytes.TrimSpace(owner))
	}
	if err := file.Truncate(0); err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, os.Getpid())
	return err
}

// Close frees the ports. Their files stay: removing one would let two
// processes lock two files of one name.
func (l *PortLock) Close() error {
	var errs []error
	for _, file := range l.files {
		errs = append(errs, file.Close())
	}
	l.files = nil
	return errors.Join(errs...)
}
