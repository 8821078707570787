package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
)

// A record is the run directory. It is not touched until there is something to
// say, so that refused input leaves none, and an earlier run as it was.
type record struct {
	dir     string
	run     *result.Run
	resumed bool
	stored  int // trials that the directory held
	resume  int // how often the run has been resumed
	written bool
	writer  *result.Writer
}

func checkDir(dir string, resume bool) error {
	if dir == "" {
		return errors.New("the run directory has no name")
	}
	entries, err := os.ReadDir(dir)
	switch {
	case len(entries) > 0 && !resume:
		return fmt.Errorf("%s is not empty, and a run is never overwritten; name a new directory, or resume that run", dir)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot use %s for the run: %w", dir, err)
	}
	return checkWritable(dir)
}

// checkWritable asks of the nearest directory that exists.
func checkWritable(dir string) error {
	err := unix.Access(dir, unix.W_OK)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return checkWritable(parent)
	}
	if err != nil {
		return fmt.Errorf("cannot write a run in %s: %w; name another directory", dir, err)
	}
	return nil
}

// openRecord starts from planned, or from the stored run if that is the same plan.
// The profile is changed so that an older run goes on as it began.
func openRecord(opts Options, p *profiles.Profile, planned *result.Run, devices []*device) (*record, error) {
	if err := planned.Encode(p, opts.Lab); err != nil {
		return nil, err
	}
	r := &record{dir: opts.Dir, run: planned}
	if !opts.Resume {
		return r, nil
	}
	stored, err := rows.Read(opts.Dir)
	if errors.Is(err, result.ErrNoRun) { // it was killed before its first word
		return r, nil
	}
	var was profiles.Profile
	if err == nil {
		err = stored.Decode(&was, nil)
	}
	if err == nil {
		p.Throughput = p.Throughput.Resuming(was.Throughput)
		err = samePlan(stored, planned, asKeys(was), asKeys(p))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot resume %s: %w", opts.Dir, err)
	}

	cells := map[string]*cell{}
	for _, d := range devices {
		for _, b := range d.boots {
			for _, c := range b.cells {
				cells[c.Name] = c
			}
		}
	}
	// A trial that measured nothing is tried again: its cause may have been mended.
	r.run, r.resumed, r.stored = stored, true, len(stored.Trials)
	was.Rounds, stored.Paths, stored.Cells = p.Rounds, planned.Paths, planned.Cells
	stored.Trials = slices.DeleteFunc(stored.Trials, func(t result.Trial) bool {
		return cells[t.Cell] != nil && !t.Measured()
	})
	for _, t := range stored.Trials {
		if c := cells[t.Cell]; c != nil {
			c.done[t.Round], c.stored = true, true
		}
		r.resume = max(r.resume, t.Resume+1)
	}
	return r, stored.Encode(was, opts.Lab)
}

func samePlan(stored, planned *result.Run, was, is map[string]json.RawMessage) error {
	for _, key := range slices.Sorted(maps.Keys(is)) {
		// Tables are known by their content, wherever the files are now.
		if key != "tables" && key != "name" && key != "rounds" && string(was[key]) != string(is[key]) {
			return fmt.Errorf("the profile has changed: %s was %s and is now %s", key, was[key], is[key])
		}
	}
	if planned.Profile.Rounds < stored.Profile.Rounds {
		return fmt.Errorf("the profile has changed: rounds was %d and is now %d; they can be added, but not taken away", stored.Profile.Rounds, planned.Profile.Rounds)
	}
	if len(stored.Tables) != len(planned.Tables) {
		return fmt.Errorf("the profile has changed: tables was %s and is now %s", was["tables"], is["tables"])
	}
	for i, t := range stored.Tables {
		if now := planned.Tables[i]; now.Name != t.Name {
			return fmt.Errorf("the table %s has been replaced by %s", t.Name, now.Name)
		} else if now.Checksum != t.Checksum {
			return fmt.Errorf("the routes of %s have changed", t.Name)
		}
	}
	sameDevice := func(a, b result.Boot) bool { return a.Device == b.Device && a.Bed == b.Bed }
	unplanned := func(c result.Cell) bool {
		was, is := stored.Path(c.Path), planned.Path(c.Path)
		return !slices.Contains(planned.Cells, c) || was.Kind != is.Kind || !maps.Equal(was.Options, is.Options)
	}
	if slices.ContainsFunc(stored.Cells, unplanned) || !slices.EqualFunc(stored.Boots, planned.Boots, sameDevice) {
		return errors.New("its devices or their paths differ from those of this lab")
	}
	return nil
}

func asKeys(v any) (keys map[string]json.RawMessage) {
	text, _ := json.Marshal(v) // of plain data
	_ = json.Unmarshal(text, &keys)
	return keys
}

func (r *record) open() (err error) {
	switch {
	case r.writer != nil:
	case r.resumed:
		r.writer, err = result.Reopen(r.dir, r.run, r.stored)
	default:
		r.writer, err = result.Create(r.dir, r.run)
	}
	r.written = err == nil
	return err
}

func (r *record) setBoot(index int, boot result.Boot) error {
	r.run.Boots[index] = boot
	if err := r.open(); err != nil {
		return err
	}
	return r.writer.Update(r.run)
}

func (r *record) add(trials ...result.Trial) error {
	if err := r.open(); err != nil {
		return err
	}
	for i := range trials {
		trials[i].Resume = r.resume
	}
	return r.writer.Append(trials...)
}

func (r *record) close() error {
	if r.writer == nil {
		return nil
	}
	return r.writer.Close()
}
