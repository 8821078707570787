// Package netconf changes the network namespace that it runs in, and can put
// it back as it was.
package netconf

import (
	"errors"
	"slices"
)

// A step undoes one change. Steps are plain data, and are recorded before the
// change is made, so each must do no harm if its change never happened.
type step interface {
	undo() error
}

// An Editor makes changes and keeps the undo record. The zero value is ready
// for use. It is not safe for concurrent use.
type Editor struct {
	steps []step
}

func (e *Editor) record(s step) {
	// Undo runs backwards, so only the first of two equal steps would matter.
	if !slices.Contains(e.steps, s) {
		e.steps = append(e.steps, s)
	}
}

// Undo takes back every change, the latest first. A step that fails does not
// stop the others.
func (e *Editor) Undo() error {
	var errs []error
	for _, s := range slices.Backward(e.steps) {
		errs = append(errs, s.undo())
	}
	e.steps = nil
	return errors.Join(errs...)
}
