package netconf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
)

func init() {
	register[attribute]("attribute")
	register[channels]("channels")
	register[coalescing]("coalescing")
	register[pause]("pause")
}

// An Attribute is a file of /sys or /proc and what it is to hold.
type Attribute struct {
	Path, Value string
	Purpose     string // begins any error about it
}

// SetAttributes writes the files in order and reads them back. A file may
// change those after it, as boost does the highest frequency, so all old values
// are noted first, and are put back in the same order.
func (e *Editor) SetAttributes(attributes ...Attribute) error {
	var old []step
	for _, a := range attributes {
		value, err := readAttribute(a.Path)
		if err != nil {
			return fmt.Errorf("%s: %w", a.Purpose, err)
		}
		old = append(old, attribute{a.Path, value})
	}
	slices.Reverse(old)
	if err := e.record(old...); err != nil {
		return err
	}
	for _, a := range attributes {
		if err := (attribute{a.Path, a.Value}).write(); err != nil {
			return fmt.Errorf("%s: %w", a.Purpose, err)
		}
	}
	for _, a := range attributes {
		if err := readBack(a.Value, func() (string, error) { return readAttribute(a.Path) }); err != nil {
			return fmt.Errorf("%s: %s: %w", a.Purpose, a.Path, err)
		}
	}
	return nil
}

type attribute struct{ Path, Value string }

func readAttribute(path string) (string, error) {
	b, err := os.ReadFile(path)
	return strings.TrimSpace(string(b)), err
}

// write does not fail where the file refuses a value that it holds already.
func (a attribute) write() error {
	err := os.WriteFile(a.Path, []byte(a.Value+"\n"), 0)
	if err == nil {
		return nil
	}
	if value, readErr := readAttribute(a.Path); readErr == nil && value == a.Value {
		return nil
	}
	return fmt.Errorf("the kernel refused %s: %w", a.Value, err)
}

func (a attribute) undo() error {
	if _, err := os.Stat(a.Path); errors.Is(err, fs.ErrNotExist) { // gone with its interrupt
		return nil
	}
	return a.write()
}

// readBack waits for a setting to show. Frequency limits are applied by a
// kernel worker, and some NICs must restart first.
func readBack[T comparable](want T, read func() (T, error)) error {
	const tries, interval = 100, 30 * time.Millisecond
	for try := 1; ; try++ {
		got, err := read()
		if err != nil || got == want {
			return err
		}
		if try == tries {
			return fmt.Errorf("%v was accepted, but it reads back as %v", want, got)
		}
		time.Sleep(interval)
	}
}
