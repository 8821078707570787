package otg

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/atomicfile"
	"github.com/fwdbench/fwdbench/internal/netconf"
)

// A savedConfig is a file with all that it takes to put a generator back.
type savedConfig struct {
	URL      string          `json:"url"`
	Insecure bool            `json:"insecure,omitempty"`
	Config   json.RawMessage `json:"config"`
}

const savedSuffix = ".otg.json"

// stateDir is that of the journals, unless only root could write there: driving
// a generator takes no privilege.
func stateDir() string {
	home, err := os.UserHomeDir()
	if err != nil || os.Geteuid() == 0 || os.Getenv("FWDBENCH_STATE") != "" {
		return netconf.StateDir()
	}
	return filepath.Join(home, ".local", "state", "fwdbench")
}

func (c *Client) statePath(suffix string) string {
	return filepath.Join(stateDir(), url.QueryEscape(c.url)+suffix)
}

func (c *Client) savedPath() string { return c.statePath(savedSuffix) }

// save keeps the file private, as a configuration can hold the keys of protocols.
func (c *Client) save(config json.RawMessage) error {
	text, err := json.Marshal(savedConfig{c.url, c.insecure, config})
	if err == nil {
		err = atomicfile.Write(c.savedPath(), text, 0o600)
	}
	if err != nil {
		return fmt.Errorf("saving the generator's configuration: %w", err)
	}
	return nil
}

func readSaved(path string) (saved savedConfig, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return saved, err
	}
	if err := json.Unmarshal(text, &saved); err != nil {
		return saved, fmt.Errorf("%s: %w", path, err)
	}
	return saved, nil
}

// Claimed returns a client for each generator whose configuration is saved here.
func Claimed(warn func(string)) (clients []*Client, err error) {
	files, err := os.ReadDir(stateDir())
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), savedSuffix) {
			continue
		}
		saved, readErr := readSaved(filepath.Join(stateDir(), file.Name()))
		if err = errors.Join(err, readErr); readErr == nil {
			clients = append(clients, New(saved.URL, saved.Insecure, warn))
		}
	}
	return clients, err
}

// takeLock holds the generator until c.lock is closed, or the process ends.
func (c *Client) takeLock() error {
	if err := os.MkdirAll(stateDir(), 0o700); err != nil {
		return fmt.Errorf("%w; set FWDBENCH_STATE to a directory that you can write", err)
	}
	file, err := os.OpenFile(c.statePath(".lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return fmt.Errorf("the generator at %s %w by another run of fwdbench; wait for it to end", c.url, ErrInUse)
		}
		return &os.PathError{Op: "flock", Path: file.Name(), Err: err}
	}
	c.lock = file
	return nil
}
