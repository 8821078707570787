// Package errs has the two kinds of error that callers tell apart. Both read as
// a plain sentence for the user.
package errs

import (
	"errors"
	"fmt"
)

// Unsupported says why a device, kernel or user cannot do something. It is
// errors.ErrUnsupported, without that error's words.
type Unsupported string

func (u Unsupported) Error() string { return string(u) }

// Is implements what errors.Is looks for.
func (Unsupported) Is(target error) bool { return target == errors.ErrUnsupported }

// Unsupportedf formats an [Unsupported].
func Unsupportedf(format string, args ...any) error { return Unsupported(fmt.Sprintf(format, args...)) }

// ErrInput matches a fault in what the user gave, or a lack of a machine, that was
// found before anything was changed. A command exits with status 2 for it.
var ErrInput = errors.New("bad input")

type input struct{ error }

func (e input) Unwrap() error      { return e.error }
func (input) Is(target error) bool { return target == ErrInput }

// Input marks err as [ErrInput], and keeps its words. It returns nil for nil.
func Input(err error) error {
	if err == nil {
		return nil
	}
	return input{err}
}

// Inputf formats an error that is [ErrInput].
func Inputf(format string, args ...any) error { return input{fmt.Errorf(format, args...)} }
