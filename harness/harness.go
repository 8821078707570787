// Package harness runs a profile: it multiplies it into cells, builds a bed,
// measures every cell in interleaved rounds, and stores each trial with its
// evidence in a run directory, which package result reads.
package harness

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/profiles"
)

// Options say how to run a profile.
type Options struct {
	// Dir is the run directory. It must be new or empty, unless Resume is set.
	Dir string

	// Resume carries on the run in Dir, if there is one, with the trials that it
	// lacks. Its profile and tables must not have changed, but for more rounds.
	Resume bool

	// Table, if set, replaces the largest of the profile's tables.
	Table string

	// Lab, if set, replaces the profile's bed. Its devices take turns; Only, if
	// set, labels those to measure now.
	Lab  *profiles.Lab
	Only []string

	// AllowReboot lets a lab's hosts be switched to other boots, by kexec.
	AllowReboot bool

	// Progress, if set, is told each step, and during the rounds how many of
	// their trials are done. Calls do not overlap.
	Progress func(step string, done, total int)
}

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
	r, err := newRunner(p, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.record.close()) }()
	if guess := time.Duration(r.preview().Seconds) * time.Second; guess > 10*time.Minute {
		r.step(fmt.Sprintf("this run will take roughly %.1f hours", guess.Hours()))
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	for _, d := range r.devices {
		if err := r.measureDevice(ctx, d); err != nil {
			return err
		}
	}
	if r.left != nil && !r.record.written {
		return errs.Input(r.left)
	}
	return r.left
}
