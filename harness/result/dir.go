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
	"slices"
)

const (
	format     = 1
	runFile    = "run.json"
	trialsFile = "trials.jsonl"
)

// A Writer adds trials to a new run directory.
type Writer struct{ trials *os.File }

// Create starts a run directory. It never overwrites one.
func Create(dir string, run *Run) (*Writer, error) {
	run.Format = format
	header, err := json.MarshalIndent(run, "", "  ")
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	// The trials file claims the directory, and run.json appears whole or not at all.
	trials, err := os.OpenFile(filepath.Join(dir, trialsFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	if err := writeWhole(filepath.Join(dir, runFile), append(header, '\n')); err != nil {
		trials.Close()
		return nil, err
	}
	return &Writer{trials}, nil
}

// Append returns once the trial is on disk.
func (w *Writer) Append(t Trial) error {
	if err := json.NewEncoder(w.trials).Encode(t); err != nil {
		return fmt.Errorf("storing a trial: %w", err)
	}
	return w.trials.Sync()
}

// Close ends the writing.
func (w *Writer) Close() error { return w.trials.Close() }

func writeWhole(path string, data []byte) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// Read loads a run directory, finished or not. A last line that a crash cut
// short is no trial and is passed over; any other damage is an error.
func Read(dir string) (*Run, error) {
	path := filepath.Join(dir, runFile)
	header, err := os.ReadFile(path)
	if err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s is not a run directory: it has no %s", dir, runFile)
		}
		return nil, err
	}
	run, err := parseRun(header)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return run, run.readTrials(filepath.Join(dir, trialsFile))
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
	for _, c := range run.Cells {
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
	seen := map[key]bool{}
	lines := bufio.NewReader(f)
	for n := 1; ; n++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && !json.Valid(line) {
			return nil
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		t, err := r.parseTrial(line)
		if err == nil && seen[key{t.Cell, t.Round}] {
			err = fmt.Errorf("round %d of %s stands twice", t.Round, t.Cell)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, n, err)
		}
		seen[key{t.Cell, t.Round}] = true
		r.Trials = append(r.Trials, t)
	}
}

func (r *Run) parseTrial(line []byte) (t Trial, err error) {
	if err := json.Unmarshal(line, &t); err != nil {
		return t, err
	}
	i := slices.IndexFunc(r.Cells, func(c Cell) bool { return c.Name == t.Cell })
	if i < 0 {
		return t, fmt.Errorf("%s lists no cell %q", runFile, t.Cell)
	}
	measure := r.Cells[i].Measure
	if t.Status == OK && (measure == Latency && t.Frames == nil || measure == Lookup && t.Lookups == nil) {
		return t, errors.New("the trial is marked ok but holds no measurement")
	}
	return t, nil
}
