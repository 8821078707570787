package netconf

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const journalSuffix = ".journal"

// A journal is the undo log on disk, an entry a line. Its owner holds a lock on
// it, which the kernel drops however the owner ends.
type journal struct {
	file  *os.File
	place Place
	size  int64 // of the whole lines
}

// OpenJournal makes the Editor write each step to a journal of its own in the
// state directory. Should the process die before Undo, Recover finds them there.
func (e *Editor) OpenJournal() error {
	if e.journal != nil {
		return nil
	}
	if len(e.log) > 0 {
		return errors.New("a journal must be opened before the first change")
	}
	return withState(func(state *os.File, here Place) error {
		// Names sort by age.
		file, err := os.CreateTemp(StateDir(), time.Now().UTC().Format("20060102-150405.000000")+"-*"+journalSuffix)
		if err != nil {
			return fmt.Errorf("starting a journal: %w", err)
		}
		if err := errors.Join(flock(file, unix.LOCK_EX), state.Sync()); err != nil {
			return errors.Join(err, file.Close(), os.Remove(file.Name()))
		}
		e.journal = &journal{file: file, place: here}
		return nil
	})
}

// StateFile returns the full name for a file that belongs with the Editor's journal.
func (e *Editor) StateFile(suffix string) (string, error) {
	if e.journal == nil {
		return "", errors.New("this change is made only under a journal")
	}
	return filepath.Abs(strings.TrimSuffix(e.journal.file.Name(), journalSuffix) + suffix)
}

// append returns once the entries are on disk.
func (j *journal) append(entries []entry) error {
	var lines bytes.Buffer
	for _, e := range entries {
		e.Place = j.place
		if err := json.NewEncoder(&lines).Encode(e); err != nil {
			return err
		}
	}
	_, err := j.file.WriteAt(lines.Bytes(), j.size)
	if err == nil {
		err = j.file.Sync()
	}
	if err != nil {
		// Only the last line may be torn, and more may follow this one.
		return errors.Join(fmt.Errorf("writing the journal: %w", err), j.file.Truncate(j.size))
	}
	j.size += int64(lines.Len())
	return nil
}

// endJournal removes a journal whose steps were undone without error, and
// otherwise leaves it for another try.
func endJournal(file *os.File, undoErr error) error {
	defer file.Close()
	if undoErr != nil {
		path, _ := filepath.Abs(file.Name())
		return fmt.Errorf("%w\n'fwdbench clean' tries again; to give up, remove %s", undoErr, path)
	}
	return os.Remove(file.Name())
}

// A Recovery counts the journals that Recover found.
type Recovery struct {
	Undone    int `json:"undone"`    // of dead processes
	Live      int `json:"live"`      // left to their owners
	Elsewhere int `json:"elsewhere"` // left for Recover in the network namespace that they changed
}

// Recover undoes what dead processes have left in their journals, the latest
// first. A journal that cannot be undone in full is kept, and named in the error.
func Recover() (r Recovery, err error) {
	if _, err := os.Stat(StateDir()); errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	err = eachStateFile(journalSuffix, func(file *os.File, held bool, here Place) error {
		if held {
			r.Live++
			return nil
		}
		log, err := readJournal(file, here)
		if errors.Is(err, errElsewhere) {
			r.Elsewhere++
			return nil
		}
		if err == nil {
			err = replay(log)
		}
		if err := endJournal(file, err); err != nil {
			return fmt.Errorf("undoing an earlier run: %w", err)
		}
		r.Undone++
		return nil
	})
	return r, err
}

var errElsewhere = errors.New("the journal is of another network namespace")

// readJournal returns the entries that are not void.
func readJournal(file *os.File, here Place) (log []entry, err error) {
	text, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	// A torn line was never synced, so its change was never made.
	text = text[:bytes.LastIndexByte(text, '\n')+1]

	for i, line := range slices.Collect(bytes.Lines(text)) {
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file.Name(), i+1, err)
		}
		kind, known := kinds[e.Kind]
		needs := Namespace
		switch {
		case !known:
			return nil, fmt.Errorf("%s:%d: this version of fwdbench knows no step %q", file.Name(), i+1, e.Kind)
		case e.Boot != here.Boot:
			needs = Lasting
		case e.Namespace != here.Namespace:
			return nil, errElsewhere
		case e.Cookie != 0 && e.Cookie != here.Cookie: // its namespace has ended, and left its inode to this one
			needs = Boot
		}
		if kind.scope >= needs {
			log = append(log, e)
		}
	}
	return log, nil
}

// A Place is where a port's name means that port. Namespaces share a state directory.
type Place struct {
	Boot      string `json:"boot"`
	Namespace uint64 `json:"netns"`            // its inode, which a later namespace may get
	Cookie    uint64 `json:"cookie,omitempty"` // which none will; 0 before Linux 5.14
}

// Here identifies this boot and the calling thread's network namespace.
func Here() (Place, error) {
	boot, err := readAttribute("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return Place{}, err
	}
	var namespace unix.Stat_t
	var cookie uint64
	if err = unix.Stat("/proc/thread-self/ns/net", &namespace); err == nil {
		err = withSocket(func(fd int) (err error) {
			cookie, err = unix.GetsockoptUint64(fd, unix.SOL_SOCKET, unix.SO_NETNS_COOKIE)
			return err
		})
	}
	if err != nil && !errors.Is(err, unix.ENOPROTOOPT) {
		return Place{}, fmt.Errorf("identifying the network namespace: %w", err)
	}
	return Place{boot.Value, namespace.Ino, cookie}, nil
}
