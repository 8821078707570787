package guest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/fwdbench/fwdbench/kmod"
)

// drivers are those that Debian does not build: their directories in the kernel's source.
var drivers = []string{"drivers/net/ethernet/rocker", "drivers/net/netdevsim"}

// buildImage makes the image directory dir out of the packages of k.
func buildImage(ctx context.Context, w *workshop, k kernel, debs map[string]string, dir string) error {
	img := &Image{Release: k.release, Version: k.version, Dir: w.path("image")}
	root := w.path("root") // the image package, unpacked
	if err := os.Mkdir(img.Dir, 0o755); err != nil {
		return err
	}

	w.progress("unpacking the kernel, its headers and two drivers")
	unpack, unpackCtx := errgroup.WithContext(ctx)
	unpack.Go(func() error { return unpackDrivers(unpackCtx, w, k.source, debs[k.source]) })
	unpack.Go(func() error { return unpackHeaders(unpackCtx, w, img, k.headers, debs) })
	unpack.Go(func() error {
		if err := w.run(unpackCtx, "dpkg-deb", "--extract", debs[k.image], root); err != nil {
			return err
		}
		return extractKernel(unpackCtx, w, filepath.Join(root, "boot", "vmlinuz-"+k.release), filepath.Join(img.Dir, kernelFile))
	})
	if err := unpack.Wait(); err != nil {
		return err
	}

	for _, driver := range drivers {
		w.progress("building " + filepath.Base(driver))
		if err := kbuild(ctx, w, img, w.path(k.source, driver), "CONFIG_ROCKER=m", "CONFIG_NETDEVSIM=m"); err != nil {
			return err
		}
	}
	if err := collectModules(ctx, w, filepath.Join(img.Dir, modulesDir), root, w.path(k.source)); err != nil {
		return err
	}
	if err := writeJSON(filepath.Join(img.Dir, manifestFile), Image{Release: k.release, Version: k.version}); err != nil {
		return err
	}
	return w.publish(img.Dir, dir)
}

// unpackDrivers leaves their source in the scratch directory, under the package's name.
func unpackDrivers(ctx context.Context, w *workshop, name, deb string) error {
	if err := w.run(ctx, "dpkg-deb", "--extract", deb, "source"); err != nil {
		return err
	}
	args := []string{"--extract", "--no-same-owner", "--file", w.path("source", "usr", "src", name+".tar.xz")}
	for _, driver := range drivers {
		args = append(args, filepath.Join(name, driver))
	}
	return w.run(ctx, "tar", args...)
}

func unpackHeaders(ctx context.Context, w *workshop, img *Image, names []string, debs map[string]string) error {
	for _, name := range names {
		if err := w.run(ctx, "dpkg-deb", "--extract", debs[name], filepath.Join(img.Dir, headersDir)); err != nil {
			return err
		}
	}
	// The makefile is a stub that includes the real one from where it would be installed.
	makefile := filepath.Join(img.buildTree(), "Makefile")
	stub, err := os.ReadFile(makefile)
	if err != nil {
		return err
	}
	return os.WriteFile(makefile, bytes.ReplaceAll(stub, []byte("/usr/src/"), []byte("../")), 0o644)
}

// buildTree is the directory that modules for the image are built against.
func (img *Image) buildTree() string {
	return filepath.Join(img.Dir, headersDir, "usr", "src", "linux-headers-"+img.Release)
}

// kbuild builds the modules in dir for the image's kernel.
func kbuild(ctx context.Context, w *workshop, img *Image, dir string, variables ...string) error {
	cmd := w.command(ctx, "make", "-C", img.buildTree(), "-j", strconv.Itoa(runtime.NumCPU()), "M="+dir, "modules",
		"KCFLAGS=-g0", "CONFIG_DEBUG_INFO_BTF_MODULES=") // BTF would need pahole
	cmd.Args = append(cmd.Args, variables...)
	// Kbuild obeys many variables, such as those of a make that we run under.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TMPDIR=" + w.scratch}
	_, err := output(ctx, cmd)
	return err
}

func buildLookupModule(ctx context.Context, w *workshop, img *Image) error {
	w.progress("building the lookup module")
	dir := w.path("lookup")
	if err := os.CopyFS(dir, kmod.Source()); err != nil {
		return err
	}
	if err := kbuild(ctx, w, img, dir); err != nil {
		return fmt.Errorf("building the lookup module for Linux %s: %w", img.Release, err)
	}
	built, _ := filepath.Glob(filepath.Join(dir, "*.ko"))
	if len(built) != 1 {
		return fmt.Errorf("the lookup module's source built %d modules", len(built))
	}
	return w.publish(built[0], img.lookupModulePath())
}
