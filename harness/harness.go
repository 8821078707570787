// Package harness runs a profile: it multiplies it into cells, builds a bed,
// measures every cell in interleaved rounds, and stores each trial with its
// evidence in a run directory, which package result reads.
package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/bed"
	"github.com/fwdbench/fwdbench/harness/internal/guest"
	"github.com/fwdbench/fwdbench/profiles"
)

// Options say how to run a profile.
type Options struct {
	// Dir is the run directory. It must be new or empty.
	Dir string

	// Table, if set, replaces the largest of the profile's tables.
	Table string

	// Progress, if set, is told each step, and during the rounds how many of
	// their trials are done. Calls do not overlap.
	Progress func(step string, done, total int)
}

// An InputError is a fault in the input, or a lack of this machine, that was
// found before anything was changed.
type InputError struct{ Err error }

func (e InputError) Error() string { return e.Err.Error() }
func (e InputError) Unwrap() error { return e.Err }

var agentHooked atomic.Bool

// ServeAgent must come first in the main function of a program that calls Run.
// Run starts that same program as its tester and its routers: in those copies
// ServeAgent does their work and exits, and otherwise it returns at once.
func ServeAgent() {
	agent.Main()
	agentHooked.Store(true)
}

// Run measures a profile. It needs CAP_SYS_ADMIN, CAP_NET_ADMIN and CAP_NET_RAW,
// if only in a user namespace.
//
// A cell that cannot be measured is a result and no error. Whatever the error,
// the trials that were finished are in the run directory.
func Run(ctx context.Context, p *profiles.Profile, opts Options) (err error) {
	r, err := newRunner(ctx, p, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.close()) }()
	if err := r.open(ctx); err != nil {
		return err
	}
	return r.measure(ctx)
}

// newRunner checks all input, and changes nothing.
func newRunner(ctx context.Context, p *profiles.Profile, opts Options) (*runner, error) {
	if !agentHooked.Load() {
		return nil, errors.New("the program must call harness.ServeAgent before harness.Run")
	}
	if err := checkDir(opts.Dir); err != nil {
		return nil, InputError{err}
	}
	r := &runner{profile: *p, opts: opts}
	var err error
	r.step("reading tables")
	if r.tables, err = openTables(&r.profile, opts.Table); err != nil {
		return nil, InputError{err}
	}
	if r.cells, err = multiply(&r.profile, r.tables); err != nil {
		return nil, InputError{err}
	}
	if r.builder, err = bed.Prepare(ctx, p.Bed, r.step); errors.As(err, new(*guest.UnavailableError)) {
		return nil, InputError{err}
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func checkDir(dir string) error {
	if dir == "" {
		return errors.New("the run directory has no name")
	}
	entries, err := os.ReadDir(dir)
	switch {
	case len(entries) > 0:
		return fmt.Errorf("%s is not empty, and a run is never overwritten; name a new directory", dir)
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
