package guest

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/fwdbench/fwdbench/internal/errs"
)

// A localKernel is one that the user has built or installed. Its image is a copy,
// so that a rebuild cannot change the kernel in the middle of a run.
type localKernel struct {
	kernelFiles
	release, version string
}

func (k localKernel) name() string { return k.release + "_" + k.version }

func (k localKernel) check() error {
	if k.tree.dir != "" {
		return require(xz, gnuMake, gcc, qemu)
	}
	return require(xz, qemu)
}

func (k localKernel) locate(_ context.Context, cache *buildCache) (kernelBuild, error) {
	return kernelBuild{k.release, k.version, func(context.Context, *Image) (kernelFiles, error) {
		cache.progress("copying Linux " + k.release)
		return k.kernelFiles, nil
	}}, nil
}

// openLocal reads a kernel file or a build tree.
func openLocal(path string, module fs.FS) (k localKernel, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return k, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return k, errs.Inputf("the kernel is not a series such as 6.12, an image or a build tree: %v", err)
	}
	file := path
	if info.IsDir() {
		file = filepath.Join(path, "arch", "x86", "boot", "bzImage")
	}
	if k.kernel, err = os.ReadFile(file); err != nil {
		return k, errs.Inputf("no kernel has been built or can be read there: %v", err)
	}
	if k.release, err = kernelRelease(k.kernel); err != nil {
		return k, errs.Inputf("%s: %v", file, err)
	}
	trees := []string{path}
	if !info.IsDir() {
		trees = installedModules(path, k.release)
	} else if config, _ := os.ReadFile(filepath.Join(path, ".config")); bytes.Contains(config, []byte("\nCONFIG_MODULES=y\n")) {
		k.tree.dir = path
	}
	if k.modules, err = findModules(trees...); err == nil {
		k.version, err = k.digest(module)
	}
	return k, err
}

// installedModules returns the directory of the modules that were installed
// with a kernel file, if there is one. Distributions ship veth as a module.
func installedModules(file, release string) []string {
	root := filepath.Dir(filepath.Dir(file))
	if dir, ok := firstPresent(root, "lib/modules/"+release, "usr/lib/modules/"+release, release); ok {
		return []string{filepath.Join(root, dir)}
	}
	return nil
}

// digest changes with anything that the image is made from.
func (k localKernel) digest(module fs.FS) (string, error) {
	h := sha256.New()
	h.Write(k.kernel)
	for _, name := range slices.Sorted(maps.Keys(k.modules.files)) {
		info, err := os.Stat(k.modules.files[name])
		if err != nil {
			return "", err
		}
		fmt.Fprintln(h, name, info.Size(), info.ModTime().UnixNano())
	}
	if k.tree.dir != "" {
		fmt.Fprintln(h, digest(module))
	}
	return fmt.Sprintf("%.6x", h.Sum(nil)), nil
}

// KernelConfig is the fragment of a .config that makes a kernel fit for a guest.
//
//go:embed guest.config
var KernelConfig string

const configAdvice = "'fwdbench vm config' lists what a guest's kernel needs"
