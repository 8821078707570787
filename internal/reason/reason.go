// Package reason lets an error be a plain sentence for the user and still be told
// apart by errors.Is.
package reason

import "errors"

// Unsupported says why a device, kernel or user cannot do something. It is
// errors.ErrUnsupported, without that error's words.
type Unsupported string

func (u Unsupported) Error() string { return string(u) }

// Is implements what errors.Is looks for.
func (Unsupported) Is(target error) bool { return target == errors.ErrUnsupported }
