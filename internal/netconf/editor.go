// Package netconf changes the network namespace that it runs in, and can put
// it back as it was: with a journal, even after the process was killed.
package netconf

import (
	"errors"
	"reflect"
	"slices"
)

// An Editor makes changes and keeps the undo record. The zero value is ready
// for use, and keeps it in memory only. It is not safe for concurrent use.
type Editor struct {
	steps   []step
	journal *journal
}

// OpenJournal makes the Editor write each step to a journal of its own in the
// state directory before it makes the change. Should the process die before
// Undo, Recover finds them there.
func (e *Editor) OpenJournal() (err error) {
	if e.journal != nil {
		return nil
	}
	if len(e.steps) > 0 {
		return errors.New("a journal must be opened before the first change")
	}
	e.journal, err = createJournal()
	return err
}

// record must succeed before the change is made.
func (e *Editor) record(steps ...step) error {
	var fresh []step
	for _, s := range steps {
		// Undo runs backwards, so only the first of two equal steps would matter.
		if !slices.ContainsFunc(e.steps, func(old step) bool { return reflect.DeepEqual(old, s) }) {
			fresh = append(fresh, s)
		}
	}
	if e.journal != nil && len(fresh) > 0 {
		if err := e.journal.append(fresh); err != nil {
			return err
		}
	}
	e.steps = append(e.steps, fresh...)
	return nil
}

// Undo takes back every change, the latest first, and ends the journal. A step
// that fails does not stop the others, and leaves the journal for Recover.
func (e *Editor) Undo() error {
	steps, journal := e.steps, e.journal
	e.steps, e.journal = nil, nil
	if journal == nil {
		return undoAll(steps)
	}
	// A run that starts now waits for us. Without the lock we must still undo.
	if state, err := lockState(); err == nil {
		defer state.Close()
	}
	return journal.finish(undoAll(steps))
}

func undoAll(steps []step) error {
	var errs []error
	for _, s := range slices.Backward(steps) {
		errs = append(errs, s.undo())
	}
	return errors.Join(errs...)
}
