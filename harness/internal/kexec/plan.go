package kexec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Wish is a boot to be in. What is empty is as in the machine's own boot, so
// the zero Wish is the way back.
type Wish struct {
	Kernel      string // a series, a release, or the path of an image
	Mitigations string // "default", or kernel parameters
}

// A Plan leads from one boot to another.
type Plan struct {
	From    Boot
	Needed  bool // false if From is the boot wished for; the rest is then empty
	Kernel  Kernel
	Cmdline string
}

// Prepare works out how to grant the wish, and changes nothing. The error is
// errors.ErrUnsupported if the machine lacks that kernel, or the one to come back to.
func Prepare(w Wish) (Plan, error) {
	running, err := Running()
	if err != nil {
		return Plan{}, err
	}
	return prepare(w, running, "/boot")
}

func prepare(w Wish, running Boot, bootDir string) (Plan, error) {
	own := running.Own()
	line := parse(own.Cmdline)
	ownSetting := line.mask()
	setting := strings.Fields(w.Mitigations)
	switch w.Mitigations {
	case "":
		setting = ownSetting
	case "default":
		setting = nil
	}
	ownKernel := w.Kernel == "" || inSeries(own.Release, w.Kernel)
	ownBoot := ownKernel && slices.Equal(setting, ownSetting)
	if ownBoot && !running.Borrowed() {
		return Plan{From: running}, nil
	}

	kernel, err := findKernel(bootDir, own.Release)
	if err != nil || kernel.Release != own.Release {
		return Plan{}, unsupported("kexec cannot bring the host back to its own kernel, as it has no %s/%s%s", bootDir, imagePrefix, own.Release)
	}
	if ownBoot {
		return Plan{From: running, Needed: true, Kernel: kernel, Cmdline: own.Cmdline}, nil
	}
	if !ownKernel {
		if kernel, err = findKernel(bootDir, w.Kernel); err != nil {
			return Plan{}, err
		}
	}
	digest, err := kernel.digest()
	if err != nil {
		return Plan{}, err
	}
	// After a panic the machine falls back to its boot loader.
	line.added = append([]string{ownWord + own.Release, imageWord + digest, "panic=10"}, setting...)
	if slices.Equal(line.added, parse(running.Cmdline).added) {
		return Plan{From: running}, nil
	}
	return Plan{From: running, Needed: true, Kernel: kernel, Cmdline: line.String()}, nil
}

// Reached reports whether b is the boot that the plan leads to. A kernel may
// add built-in parameters to those that it is given.
func (p Plan) Reached(b Boot) bool {
	want, got := parse(p.Cmdline), parse(b.Cmdline)
	return b.Release == cmp.Or(p.Kernel.Release, b.Release) &&
		b.Borrowed() == (len(want.added) > 0) &&
		strings.Contains(got.String(), strings.Join(slices.Concat(want.own, want.added), " "))
}

type unsupportedError struct{ error }

func (unsupportedError) Is(target error) bool { return target == errors.ErrUnsupported }

func unsupported(format string, args ...any) error {
	return unsupportedError{fmt.Errorf(format, args...)}
}
