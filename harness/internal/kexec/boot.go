// Package kexec switches the machine that it runs on to another kernel or
// command line, and back, without the boot loader.
//
// The way back is recorded in the new command line itself. So the record takes
// effect with the boot that it describes, needs no disk, outlives any crash of
// fwdbench, and is gone once the machine has booted by itself.
package kexec

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/internal/mitigation"
)

// The words of the record. The kernel takes a name with a dot for a module's
// parameter, and neither complains of it nor hands it to init.
const (
	maskedWord = "fwdbench.was="   // stands where the machine had a mitigation parameter
	ownWord    = "fwdbench.own="   // gives its own release, and begins what we added
	imageWord  = "fwdbench.image=" // tells kernels of one release apart
)

// A Boot is what a machine is running.
type Boot struct {
	ID      string // new with every boot
	Release string
	Cmdline string
}

// Running returns this machine's boot.
func Running() (Boot, error) {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return Boot{}, err
	}
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return Boot{}, err
	}
	cmdline, err := os.ReadFile("/proc/cmdline")
	if err != nil {
		return Boot{}, err
	}
	return Boot{
		ID:      strings.TrimSpace(string(id)),
		Release: unix.ByteSliceToString(name.Release[:]),
		Cmdline: strings.TrimSpace(string(cmdline)),
	}, nil
}

// Switched reports whether the boot is one of ours, and not the machine's own.
func (b Boot) Switched() bool { return len(parse(b.Cmdline).added) > 0 }

// Own returns the release and command line that the machine last booted by itself.
func (b Boot) Own() Boot {
	c := parse(b.Cmdline)
	if len(c.added) == 0 {
		return Boot{Release: b.Release, Cmdline: b.Cmdline}
	}
	release := strings.TrimPrefix(c.added[0], ownWord)
	c.unmask()
	c.added = nil
	return Boot{Release: release, Cmdline: c.String()}
}

// A cmdline is the machine's own kernel parameters, then ours, then "--" and
// the arguments of init.
type cmdline struct{ own, added, init []string }

// word is as the kernel has it: quotes protect spaces.
var word = regexp.MustCompile(`(?:[^\s"]|"[^"]*"?)+`)

func parse(s string) (c cmdline) {
	c.own = word.FindAllString(s, -1)
	if i := slices.Index(c.own, "--"); i >= 0 {
		c.own, c.init = c.own[:i], c.own[i:]
	}
	if i := slices.IndexFunc(c.own, func(w string) bool { return strings.HasPrefix(w, ownWord) }); i >= 0 {
		c.own, c.added = c.own[:i], c.own[i:]
	}
	return c
}

func (c cmdline) String() string { return strings.Join(slices.Concat(c.own, c.added, c.init), " ") }

// mask disarms the mitigation parameters, and returns them. The colon keeps a
// script that searches /proc/cmdline for one from finding it.
func (c cmdline) mask() (masked []string) {
	for i, w := range c.own {
		if mitigation.IsParameter(w) {
			masked = append(masked, w)
			c.own[i] = maskedWord + strings.Replace(w, "=", ":", 1)
		}
	}
	return masked
}

func (c cmdline) unmask() {
	for i, w := range c.own {
		if was, ok := strings.CutPrefix(w, maskedWord); ok {
			c.own[i] = strings.Replace(was, ":", "=", 1)
		}
	}
}
