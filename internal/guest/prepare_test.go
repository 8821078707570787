package guest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/kmod"
)

func wantUnavailable(t *testing.T, opts Options, want string) {
	t.Helper()
	_, err := Prepare(t.Context(), kmod.Source(), opts)
	if !errors.Is(err, errs.ErrInput) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want bad input with %q", err, want)
	}
}

func TestPrepareRefusesBeforeItWrites(t *testing.T) {
	prepared(t, "") // the host is fit
	cache := filepath.Join(t.TempDir(), "cache")
	wantUnavailable(t, Options{CacheDir: cache, Kernel: "../6.1"}, "not a series")
	wantUnavailable(t, Options{CacheDir: cache + "/a b"}, "because of the ' '")

	t.Setenv("PATH", "")
	wantUnavailable(t, Options{CacheDir: cache},
		"apt-get, apt-cache, dpkg-deb, tar, xz, make, gcc, qemu-system-x86_64; "+
			"run: sudo apt-get install apt dpkg tar xz-utils make gcc qemu-system-x86")
	wantUnavailable(t, Options{}, "sudo apt-get install qemu-system-x86") // all that a cached image needs

	if _, err := os.Stat(cache); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the cache was made: %v", err)
	}
}

// cacheWithoutLookupModule returns a new cache that holds img as an older fwdbench left it.
func cacheWithoutLookupModule(t *testing.T, img *Image) string {
	t.Helper()
	cache := t.TempDir()
	dir := filepath.Join(cache, cacheFormat, "old")
	err := errors.Join(
		os.MkdirAll(dir, 0o755),
		os.Symlink("old", filepath.Join(cache, cacheFormat, "default")),
		os.Symlink(filepath.Join(img.Dir, manifestFile), filepath.Join(dir, manifestFile)),
		os.Symlink(filepath.Join(img.Dir, headersDir), filepath.Join(dir, headersDir)),
		os.WriteFile(filepath.Join(dir, "lookup-000000000000.ko"), nil, 0o644),
		os.MkdirAll(filepath.Join(cache, cacheFormat, "scratch", "lookup", "Kbuild"), 0o755), // it was killed, too
	)
	if err != nil {
		t.Fatal(err)
	}
	return cache
}

func TestPrepareWithoutNetwork(t *testing.T) {
	img := prepared(t, "")
	testenv.Isolate(t, func(t *testing.T) {
		var (
			mu       sync.Mutex
			steps    []string
			prepares sync.WaitGroup
		)
		opts := Options{CacheDir: cacheWithoutLookupModule(t, img), Progress: func(step string) {
			mu.Lock()
			defer mu.Unlock()
			if !strings.HasPrefix(step, "waiting") {
				steps = append(steps, step)
			}
		}}
		for range 3 {
			prepares.Go(func() {
				if got, err := Prepare(t.Context(), kmod.Source(), opts); err != nil {
					t.Error(err)
				} else if ko, err := got.LookupModule(); !strings.Contains(string(ko), "vermagic="+img.Release) {
					t.Errorf("no module for %s: %v", img.Release, err)
				}
			})
		}
		prepares.Wait()
		if diff := cmp.Diff([]string{"building the lookup module"}, steps); diff != "" {
			t.Errorf("the work of three at once (-want +got):\n%s", diff)
		}

		opts.Refresh = true
		wantUnavailable(t, opts, "cannot read Debian's package lists")
		opts.Refresh = false
		if _, err := Prepare(t.Context(), kmod.Source(), opts); err != nil {
			t.Errorf("after a failed refresh: %v", err)
		}
	})
}
