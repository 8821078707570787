package netconf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const sysctlRoot = "/proc/sys"

// SetSysctl sets a key that is written with slashes, since port names may hold
// dots: "net/ipv4/conf/eth0.7/forwarding".
func (e *Editor) SetSysctl(key, value string) error {
	path := filepath.Join(sysctlRoot, key)
	old, err := readSysctl(path)
	if err != nil || old.Value == value {
		return err
	}
	var steps []step
	// Some keys under conf/all overwrite that of every port.
	if strings.Contains(key, "/conf/all/") {
		others, err := filepath.Glob(strings.Replace(path, "/all/", "/*/", 1))
		if err != nil {
			return err
		}
		for _, other := range others {
			if s, err := readSysctl(other); err == nil && other != path {
				steps = append(steps, s)
			}
		}
	}
	if err := e.record(append(steps, old)...); err != nil {
		return err
	}
	return sysctl{path, value}.write()
}

type sysctl struct{ Path, Value string }

func readSysctl(path string) (sysctl, error) {
	b, err := os.ReadFile(path)
	return sysctl{path, strings.TrimSpace(string(b))}, err
}

func (s sysctl) write() error {
	if err := os.WriteFile(s.Path, []byte(s.Value), 0); err != nil {
		return fmt.Errorf("setting a sysctl to %s: %w", s.Value, err)
	}
	return nil
}

func (s sysctl) undo() error {
	if err := s.write(); !errors.Is(err, fs.ErrNotExist) { // gone with its port
		return err
	}
	return nil
}
