package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// prepareDebian returns the image of a series, to which a link of that name points.
func prepareDebian(ctx context.Context, cache string, opts Options) (*Image, error) {
	if opts.Kernel != "" && seriesBefore(opts.Kernel, oldestSeries) {
		return nil, unavailable("Linux %s is too old for a guest, which needs %s or later", opts.Kernel, oldestSeries)
	}
	link := filepath.Join(cache, cmp.Or(opts.Kernel, "default"))
	if img, err := openImage(link); err == nil && !img.awaitsLookupModule() && !opts.Refresh {
		if err := require(qemu); err != nil {
			return nil, err
		}
		return img, nil
	}

	if err := checkBuildHost(); err != nil {
		return nil, err
	}
	w, err := openWorkshop(ctx, cache, opts.Progress)
	if err != nil {
		return nil, err
	}
	defer w.close()

	// Whoever held the lock before may have done the work.
	img, err := openImage(link)
	if errors.Is(err, fs.ErrNotExist) || opts.Refresh {
		img, err = fetchImage(ctx, w, opts.Kernel)
	}
	if err != nil {
		return nil, err
	}
	if img.awaitsLookupModule() {
		if err := img.buildTree().buildLookupModule(ctx, w, img); err != nil {
			return nil, err
		}
	}
	if err := w.link(link, img.Dir); err != nil {
		return nil, err
	}
	return img, nil
}

// fetchImage returns the image of Debian's current build of a series. It prefers
// the host's own release, whose kernels need no build root.
func fetchImage(ctx context.Context, w *workshop, series string) (*Image, error) {
	own, err := hostSources(ctx, w)
	if err != nil {
		return nil, err
	}
	img, err := fetchFrom(ctx, w, own, series, false)
	if !errors.Is(err, errNoKernel) || series == "" {
		return img, err
	}
	home := own.homeOf(series)
	if img, err = fetchFrom(ctx, w, home, series, true); errors.Is(err, errNoKernel) && !errors.As(err, new(*UnavailableError)) {
		return nil, unavailable("Debian has no Linux %s in %s or %s; give the path of an image or a build tree", series, own, home)
	}
	return img, err
}

func fetchFrom(ctx context.Context, w *workshop, from sources, series string, needsBuildRoot bool) (*Image, error) {
	apt, err := openApt(ctx, w, from)
	if err != nil {
		return nil, err
	}
	packages, err := apt.catalog(ctx, kernelPackages)
	if err != nil {
		return nil, apt.explain(err)
	}
	k, err := resolveKernel(packages, series)
	if err != nil {
		return nil, apt.explain(err)
	}
	dir := filepath.Join(w.cache, k.release+"_"+k.version)
	if img, err := openImage(dir); !errors.Is(err, fs.ErrNotExist) {
		return img, err
	}

	w.progress("downloading Linux " + k.release)
	d := delivery{kernel: k}
	if d.debs, err = apt.download(ctx, slices.Concat(k.image, k.headers, k.source)); err != nil {
		return nil, err
	}
	if needsBuildRoot && k.headers != nil {
		w.progress("downloading its compiler")
		if d.toolchain, err = apt.downloadWithDepends(ctx, k.tools()); err != nil {
			return nil, err
		}
	}
	if err := d.buildImage(ctx, w, dir); err != nil {
		return nil, fmt.Errorf("building the guest for Linux %s: %w", k.release, err)
	}
	return openImage(dir)
}
