package kexec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/internal/errs"
)

// A Target is a boot to be in. What is empty is as in the machine's own boot, so
// the zero Target is the way back.
type Target struct {
	Kernel      string // a series, a release, or the path of an image
	Mitigations string // "default", or kernel parameters
}

// A Plan leads from one boot to another.
type Plan struct {
	From    Boot
	Needed  bool // false if From is the target; the rest is then empty
	Kernel  Kernel
	Cmdline string
}

// Prepare works out how to reach the target, and changes nothing. The error is
// errors.ErrUnsupported if the machine lacks that kernel, or the one to come back to.
func Prepare(t Target) (Plan, error) {
	running, err := Running()
	if err != nil {
		return Plan{}, err
	}
	return prepare(t, running, "/boot")
}

func prepare(t Target, running Boot, bootDir string) (Plan, error) {
	own := running.Own()
	line := parse(own.Cmdline)
	ownSetting := line.mask()
	setting := strings.Fields(t.Mitigations)
	switch t.Mitigations {
	case "":
		setting = ownSetting
	case "default":
		setting = nil
	}
	ownKernel := t.Kernel == "" || inSeries(own.Release, t.Kernel)
	ownBoot := ownKernel && slices.Equal(setting, ownSetting)
	if ownBoot && !running.Switched() {
		return Plan{From: running}, nil
	}

	kernel, err := findKernel(bootDir, own.Release)
	if err != nil || kernel.Release != own.Release {
		return Plan{}, errs.Unsupportedf("kexec cannot bring the host back to its own kernel, as it has no %s/%s%s", bootDir, imagePrefix, own.Release)
	}
	if ownBoot {
		return Plan{From: running, Needed: true, Kernel: kernel, Cmdline: own.Cmdline}, nil
	}
	if !ownKernel {
		if kernel, err = findKernel(bootDir, t.Kernel); err != nil {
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
		b.Switched() == (len(want.added) > 0) &&
		strings.Contains(got.String(), strings.Join(slices.Concat(want.own, want.added), " "))
}
