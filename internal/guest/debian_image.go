package guest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// drivers are those that Debian does not build: their directories in the kernel's source.
var drivers = []string{"drivers/net/ethernet/rocker", "drivers/net/netdevsim"}

// A delivery is a kernel's packages, downloaded.
type delivery struct {
	kernel
	debs      map[string]string // files by package
	toolchain []string          // files, if the host's own will not do
}

func (d delivery) files(packages []debPackage) (files []string) {
	for _, p := range packages {
		files = append(files, d.debs[p.name])
	}
	return files
}

// buildImage makes the image directory dir.
func (d delivery) buildImage(ctx context.Context, w *workshop, dir string) error {
	img := &Image{Release: d.release, Version: d.version, Dir: w.path("image")}
	root, source := w.path("root"), w.path("drivers")
	for _, dir := range []string{img.Dir, source} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}

	w.progress("unpacking")
	unpack, unpackCtx := errgroup.WithContext(ctx)
	unpack.Go(func() error { return d.unpackDrivers(unpackCtx, w, source) })
	unpack.Go(func() error { return d.unpackHeaders(unpackCtx, w, img.buildTree()) })
	unpack.Go(func() error { return d.unpackKernel(unpackCtx, w, root, img) })
	if err := unpack.Wait(); err != nil {
		return err
	}

	// This comes first because it must succeed: a broken toolchain is not to be
	// cached as a kernel without drivers.
	if img.awaitsLookupModule() {
		if err := img.buildTree().buildLookupModule(ctx, w, img); err != nil {
			return err
		}
	}
	failed := d.buildDrivers(ctx, w, img.buildTree(), source)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	modules, err := findModules(root, source)
	if err != nil {
		return err
	}
	if err := modules.install(ctx, w, img, failed); err != nil {
		return err
	}
	return img.publish(w, dir)
}

func (d delivery) unpackKernel(ctx context.Context, w *workshop, root string, img *Image) error {
	if err := w.unpack(ctx, root, d.files(d.image)...); err != nil {
		return err
	}
	name, ok := firstPresent(root, "boot/vmlinuz-"+d.release, "usr/lib/modules/"+d.release+"/vmlinuz")
	if !ok {
		return fmt.Errorf("%s holds no kernel", d.image[0].name)
	}
	kernel, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		return err
	}
	return installKernel(ctx, w, img, kernel)
}

// unpackDrivers leaves their part of the kernel's source tree in dir.
func (d delivery) unpackDrivers(ctx context.Context, w *workshop, dir string) error {
	if d.source == nil {
		return nil
	}
	if err := w.unpack(ctx, "source", d.files(d.source)...); err != nil {
		return err
	}
	name := d.source[0].name
	args := []string{
		"--extract", "--no-same-owner", "--strip-components=1", "--directory", dir,
		"--file", w.path("source", "usr", "src", name+".tar.xz"),
	}
	for _, driver := range drivers {
		args = append(args, filepath.Join(name, driver))
	}
	return w.run(ctx, "tar", args...)
}

func (d delivery) unpackHeaders(ctx context.Context, w *workshop, tree buildTree) error {
	if d.headers == nil {
		return nil
	}
	if err := w.unpack(ctx, tree.root, d.files(d.headers)...); err != nil {
		return err
	}
	if d.toolchain != nil {
		if err := makeBuildRoot(ctx, w, tree.root, d.toolchain); err != nil {
			return err
		}
	}
	// The makefile is a stub that includes the real one from where it would be installed.
	makefile := filepath.Join(tree.dir, "Makefile")
	stub, err := os.ReadFile(makefile)
	if err != nil {
		return err
	}
	return os.WriteFile(makefile, bytes.ReplaceAll(stub, []byte("/usr/src/"), []byte("../")), 0o644)
}

// buildDrivers builds those that it can, and says of the others why not.
func (d delivery) buildDrivers(ctx context.Context, w *workshop, tree buildTree, source string) (failed map[string]string) {
	failed = make(map[string]string)
	for _, driver := range drivers {
		name := filepath.Base(driver)
		if d.source == nil {
			failed[name] = "Debian no longer has the headers and the source to build it from"
			continue
		}
		w.progress("building " + name)
		if err := tree.build(ctx, w, filepath.Join(source, driver), "CONFIG_ROCKER=m", "CONFIG_NETDEVSIM=m"); err != nil {
			failed[name] = fmt.Sprint("it does not build: ", err)
		}
	}
	return failed
}

// unpack extracts packages into dir, without running their scripts.
func (w *workshop) unpack(ctx context.Context, dir string, debs ...string) error {
	for _, deb := range debs {
		if err := w.run(ctx, "dpkg-deb", "--extract", deb, dir); err != nil {
			return err
		}
	}
	return nil
}
