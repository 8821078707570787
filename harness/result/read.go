package result

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"syscall"
)

const format = 2

// The files of a run directory.
const (
	RunFile    = "run.json"
	TrialsFile = "trials.jsonl"
	reportFile = "report.html"
)

// ErrNoRun is what Read returns for a directory that holds none.
var ErrNoRun = errors.New("not a run directory: it has no " + RunFile)

// Read loads a run directory, finished or not. A last line that a crash cut
// short is no trial and is passed over; any other damage is an error. Trials may
// share what they point to.
func Read(dir string) (*Run, error) {
	path := filepath.Join(dir, RunFile)
	header, err := os.ReadFile(path)
	if err != nil {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = fmt.Errorf("%s is %w", dir, ErrNoRun)
		case errors.Is(err, syscall.ENOTDIR):
			err = fmt.Errorf("%s is not a run directory; give the directory that holds %s", dir, RunFile)
		}
		return nil, err
	}
	run, err := parseRun(header)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return run, run.readTrials(filepath.Join(dir, TrialsFile))
}

func parseRun(header []byte) (*Run, error) {
	var version struct{ Format int }
	if err := json.Unmarshal(header, &version); err != nil {
		return nil, err
	}
	switch {
	case version.Format > format:
		return nil, fmt.Errorf("format %d is newer than this fwdbench, which reads up to %d; upgrade it", version.Format, format)
	case version.Format < 1:
		return nil, errors.New("names no format, so fwdbench did not write it")
	}
	var run Run
	if err := json.Unmarshal(header, &run); err != nil {
		return nil, err
	}
	if run.Format == 1 {
		migrateFormat1(&run)
	}
	for _, c := range run.Cells {
		if run.Path(c.Path).Name != c.Path {
			return nil, fmt.Errorf("cell %s names the path %q, which is not listed", c.Name, c.Path)
		}
		if c.Boot < 0 || c.Boot >= len(run.Boots) {
			return nil, fmt.Errorf("cell %s names boot %d, which is not listed", c.Name, c.Boot)
		}
	}
	return &run, nil
}

func (r *Run) readTrials(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()

	type key struct {
		cell  string
		round int
	}
	seen, last := map[key]bool{}, map[string]*Trial{} // by cell
	for _, c := range r.Cells {
		last[c.Name] = &Trial{Cell: c.Name}
	}
	lines := bufio.NewReader(f)
	for n := 1; ; n++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && !json.Valid(line) {
			return nil
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		var t Trial
		err = json.Unmarshal(line, &t)
		before := last[t.Cell]
		switch {
		case err != nil:
		case before == nil:
			err = fmt.Errorf("%s lists no cell %q", RunFile, t.Cell)
		case seen[key{t.Cell, t.Round}]:
			err = fmt.Errorf("round %d of %s stands twice", t.Round, t.Cell)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, n, err)
		}
		t.Cell, t.Installed, t.Evidence = before.Cell, shared(t.Installed, before.Installed), shared(t.Evidence, before.Evidence)
		seen[key{t.Cell, t.Round}], *before = true, t
		r.Trials = append(r.Trials, t)
	}
}

// shared saves the memory of a value that is the same as in the round before, as most are.
func shared[T any](now, before *T) *T {
	if reflect.DeepEqual(now, before) {
		return before
	}
	return now
}
