// Package calibration keeps the latest calibration of each pair of tester ports,
// in the user's cache directory.
package calibration

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/fwdbench/fwdbench/internal/atomicfile"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// A Record is a calibration with where and when it was made.
type Record struct {
	Host string    `json:"host,omitempty"` // an ssh destination; empty for this machine
	TX   string    `json:"tx"`
	RX   string    `json:"rx"`
	Time time.Time `json:"time"`
	trafficgen.Calibration
}

func file(host, tx, rx string) (string, error) {
	cache, err := os.UserCacheDir()
	// The kernel allows neither a slash nor a colon in the name of a port.
	return filepath.Join(cache, "fwdbench", "calibration", url.PathEscape(host)+":"+tx+":"+rx+".json"), err
}

// Store replaces the record of those ports.
func (r Record) Store() error {
	path, err := file(r.Host, r.TX, r.RX)
	if err != nil {
		return err
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// The names of the files hold ssh destinations.
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o600)
}

// Load returns nil for ports that were never calibrated.
func Load(host, tx, rx string) (*Record, error) {
	path, err := file(host, tx, rx)
	if err != nil {
		return nil, nil //nolint:nilerr // without a cache directory nothing can have been stored
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var r Record
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("%s: %w; delete it, or calibrate again", path, err)
	}
	return &r, nil
}
