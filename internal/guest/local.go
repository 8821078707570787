package guest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/fwdbench/fwdbench/kmod"
)

// A localKernel is one that the user has built or installed.
type localKernel struct {
	release string
	kernel  []byte // a bzImage or an ELF file
	modules moduleIndex
	tree    string // where to build the lookup module, if that can be done
}

// prepareLocal returns the image of a kernel file or a build tree. It is a
// copy, so that a rebuild cannot change the kernel in the middle of a run.
func prepareLocal(ctx context.Context, cache string, opts Options) (*Image, error) {
	k, err := openLocal(opts.Kernel)
	if err != nil {
		return nil, err
	}
	if err := require(k.needs()...); err != nil {
		return nil, err
	}
	sum, err := k.digest()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(cache, k.release+"_"+sum)
	if img, err := openImage(dir); err == nil {
		return img, nil
	}

	w, err := openWorkshop(ctx, cache, opts.Progress)
	if err != nil {
		return nil, err
	}
	defer w.close()
	// Whoever held the lock before may have done the work.
	if img, err := openImage(dir); !errors.Is(err, fs.ErrNotExist) {
		return img, err
	}
	if err := k.buildImage(ctx, w, &Image{Release: k.release, Version: sum, Dir: w.path("image")}, dir); err != nil {
		return nil, err
	}
	return openImage(dir)
}

func openLocal(path string) (k localKernel, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return k, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return k, unavailable("the kernel is not a series such as 6.12, an image or a build tree: %v", err)
	}
	file := path
	if info.IsDir() {
		file = filepath.Join(path, "arch", "x86", "boot", "bzImage")
	}
	if k.kernel, err = os.ReadFile(file); err != nil {
		return k, unavailable("no kernel has been built or can be read there: %v", err)
	}
	if k.release, err = kernelRelease(k.kernel); err != nil {
		return k, unavailable("%s: %v", file, err)
	}
	if !info.IsDir() {
		k.modules, err = findModules(installedModules(path, k.release)...)
		return k, err
	}
	if config, _ := os.ReadFile(filepath.Join(path, ".config")); bytes.Contains(config, []byte("\nCONFIG_MODULES=y\n")) {
		k.tree = path
	}
	k.modules, err = findModules(path)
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

func (k localKernel) needs() []need {
	if k.tree != "" {
		return []need{xz, gnuMake, gcc, qemu}
	}
	return []need{xz, qemu}
}

// digest changes with anything that the image is made from.
func (k localKernel) digest() (string, error) {
	h := sha256.New()
	h.Write(k.kernel)
	for _, name := range slices.Sorted(maps.Keys(k.modules.files)) {
		info, err := os.Stat(k.modules.files[name])
		if err != nil {
			return "", err
		}
		fmt.Fprintln(h, name, info.Size(), info.ModTime().UnixNano())
	}
	if k.tree != "" {
		fmt.Fprintln(h, digest(kmod.Source()))
	}
	return fmt.Sprintf("%.6x", h.Sum(nil)), nil
}

func (k localKernel) buildImage(ctx context.Context, w *workshop, img *Image, dir string) error {
	w.progress("copying Linux " + k.release)
	if err := os.Mkdir(img.Dir, 0o755); err != nil {
		return err
	}
	if err := installKernel(ctx, w, img, k.kernel); err != nil {
		return err
	}
	if err := k.modules.install(ctx, w, img, nil); err != nil {
		return err
	}
	if k.tree != "" {
		if err := (buildTree{dir: k.tree}).buildLookupModule(ctx, w, img); err != nil {
			return err
		}
	}
	return img.publish(w, dir)
}
