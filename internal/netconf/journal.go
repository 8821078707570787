package netconf

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const journalSuffix = ".journal"

// A journal is a file of steps, one a line. Its owner holds a lock on it, which
// the kernel drops however the owner ends.
type journal struct {
	file  *os.File
	place place
	size  int64 // of the whole lines
}

func createJournal() (*journal, error) {
	at, err := here()
	if err != nil {
		return nil, err
	}
	state, err := lockState()
	if err != nil {
		return nil, err
	}
	defer state.Close()

	// Names sort by age.
	file, err := os.CreateTemp(StateDir(), time.Now().UTC().Format("20060102-150405.000000")+"-*"+journalSuffix)
	if err != nil {
		return nil, fmt.Errorf("starting a journal: %w", err)
	}
	if err := errors.Join(flock(file, unix.LOCK_EX), state.Sync()); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return &journal{file: file, place: at}, nil
}

// append returns once the steps are on disk.
func (j *journal) append(steps []step) error {
	var lines []byte
	for _, s := range steps {
		line, err := encodeStep(s, j.place)
		if err != nil {
			return err
		}
		lines = append(lines, line...)
	}
	_, err := j.file.WriteAt(lines, j.size)
	if err == nil {
		err = j.file.Sync()
	}
	if err != nil {
		// Only the last line may be torn, and more may follow this one.
		return errors.Join(fmt.Errorf("writing the journal: %w", err), j.file.Truncate(j.size))
	}
	j.size += int64(len(lines))
	return nil
}

// finish removes the journal if its steps were undone without error, and
// otherwise leaves it for another try.
func (j *journal) finish(undoErr error) error {
	defer j.file.Close()
	if undoErr != nil {
		path, _ := filepath.Abs(j.file.Name())
		return fmt.Errorf("%w\n'fwdbench clean' tries again; to give up, remove %s", undoErr, path)
	}
	return os.Remove(j.file.Name())
}
