package kexec

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fwdbench/fwdbench/internal/errs"
)

const imagePrefix = "vmlinuz-"

// A Kernel is an image on this machine.
type Kernel struct {
	Image   string
	Initrd  string // empty if it has none
	Release string // empty unless it is an installed one
}

// findKernel takes a path, or the release or series of a kernel in dir. Of a
// series it takes the newest.
func findKernel(dir, name string) (Kernel, error) {
	if strings.Contains(name, "/") {
		return kernelAt(name)
	}
	installed := releasesIn(dir)
	matches := slices.DeleteFunc(slices.Clone(installed), func(release string) bool { return !inSeries(release, name) })
	if len(matches) == 0 {
		return Kernel{}, errs.Unsupportedf("Linux %s is not installed on the host: its %s has %s",
			name, dir, cmp.Or(strings.Join(installed, ", "), "no "+imagePrefix+"*"))
	}
	release := slices.MaxFunc(matches, compareReleases)
	if slices.Contains(matches, name) {
		release = name
	}
	k, err := kernelAt(filepath.Join(dir, imagePrefix+release))
	k.Release = release
	return k, err
}

func kernelAt(image string) (Kernel, error) {
	if !filepath.IsAbs(image) || !isFile(image) {
		return Kernel{}, errs.Unsupportedf("%s is not the full path of a kernel image on the host", image)
	}
	k := Kernel{Image: image}
	dir, name := filepath.Split(image)
	// As Debian, Fedora and SUSE name them.
	for _, format := range []string{"initrd.img-%s", "initramfs-%s.img", "initrd-%s"} {
		if initrd := dir + fmt.Sprintf(format, strings.TrimPrefix(name, imagePrefix)); isFile(initrd) {
			k.Initrd = initrd
			break
		}
	}
	return k, nil
}

func (k Kernel) digest() (string, error) {
	image, err := os.ReadFile(k.Image)
	return fmt.Sprintf("%.4x", sha256.Sum256(image)), err
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func releasesIn(dir string) (releases []string) {
	images, _ := filepath.Glob(filepath.Join(dir, imagePrefix+"*")) // fails only on a bad pattern
	for _, image := range images {
		if !strings.HasSuffix(image, ".old") { // "make install" has replaced its modules
			releases = append(releases, strings.TrimPrefix(filepath.Base(image), imagePrefix))
		}
	}
	return releases
}

// inSeries keeps 6.12 out of the series 6.1.
func inSeries(release, series string) bool {
	rest, ok := strings.CutPrefix(release, series)
	return ok && (rest == "" || strings.ContainsAny(rest[:1], ".-+_~"))
}

// compareReleases goes by the numbers. Among equals the shorter name is the
// greater, which is the plain flavour and not the real-time or cloud one.
func compareReleases(a, b string) int {
	return cmp.Or(slices.Compare(numbers(a), numbers(b)), cmp.Compare(len(b), len(a)))
}

var digits = regexp.MustCompile(`\d+`)

func numbers(release string) (all []int) {
	for _, s := range digits.FindAllString(release, -1) {
		n, _ := strconv.Atoi(s) // saturates
		all = append(all, n)
	}
	return all
}
