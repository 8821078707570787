package netconf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Recovery counts the journals that Recover found.
type Recovery struct {
	Undone    int `json:"undone"`    // of dead processes
	Live      int `json:"live"`      // left to their owners
	Elsewhere int `json:"elsewhere"` // left for Recover in the network namespace that they changed
}

// Recover undoes what dead processes have left in their journals, the latest
// first. A journal that cannot be undone in full is kept, and named in the error.
func Recover() (Recovery, error) {
	var r Recovery
	if _, err := os.Stat(StateDir()); errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	state, err := lockState()
	if err != nil {
		return r, err
	}
	defer state.Close()
	files, err := os.ReadDir(StateDir())
	if err != nil {
		return r, err
	}
	var errs []error
	for _, f := range slices.Backward(files) {
		if strings.HasSuffix(f.Name(), journalSuffix) {
			errs = append(errs, r.replay(filepath.Join(StateDir(), f.Name())))
		}
	}
	return r, errors.Join(errs...)
}

func (r *Recovery) replay(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if dead, err := tryLock(file); !dead {
		r.Live++
		return err
	}

	steps, err := readSteps(file)
	if errors.Is(err, errElsewhere) {
		r.Elsewhere++
		return nil
	}
	if err == nil {
		err = undoAll(steps)
	}
	if err := (&journal{file: file}).finish(err); err != nil {
		return fmt.Errorf("undoing an earlier run: %w", err)
	}
	r.Undone++
	return nil
}

var errElsewhere = errors.New("the journal is of another network namespace")

// readSteps returns the steps of a journal that are not void.
func readSteps(file *os.File) ([]step, error) {
	now, err := here()
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	// A torn line was never synced, so its change was never made.
	text = text[:bytes.LastIndexByte(text, '\n')+1]

	var steps []step
	for i, line := range slices.Collect(bytes.Lines(text)) {
		s, then, err := decodeStep(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file.Name(), i+1, err)
		}
		_, lasting := s.(lastingStep)
		_, machineWide := s.(attribute)
		switch {
		case then.Boot != now.Boot:
			if lasting {
				steps = append(steps, s)
			}
		case then.Namespace != now.Namespace:
			return nil, errElsewhere
		case !then.ended(now) || lasting || machineWide:
			steps = append(steps, s)
		}
	}
	return steps, nil
}
