package netconf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// CheckNoPortLocked returns [ErrPortInUse] if any run holds any port of this machine.
func CheckNoPortLocked() error {
	state, err := lockState()
	if err != nil {
		return err
	}
	defer state.Close()

	names, err := state.Readdirnames(0)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !strings.HasSuffix(name, ".lock") {
			continue
		}
		file, err := os.Open(filepath.Join(StateDir(), name))
		if err != nil {
			return err
		}
		free, err := tryLock(file)
		file.Close()
		if err != nil {
			return err
		}
		if port, _, _ := strings.Cut(name, "@"); !free {
			return fmt.Errorf("port %s is %w; wait for it to end", port, ErrPortInUse)
		}
	}
	return nil
}
