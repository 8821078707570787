package kmod_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/guest/guesttest"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/kmod"
)

func TestBuildKeepsTheModuleForItsKernel(t *testing.T) {
	img := guesttest.Prepare(t, "6.1")
	cache, none := t.TempDir(), t.TempDir()
	built, err := kmod.BuildAgainst(t.Context(), filepath.Join(img.Dir, "headers/usr/src/linux-headers-"+img.Release), "#1", cache)
	if err != nil || !bytes.Contains(built, []byte("vermagic="+img.Release)) {
		t.Fatalf("built %d bytes that are not for %s: %v", len(built), img.Release, err)
	}

	// Without headers only the cache can answer.
	if kept, err := kmod.BuildAgainst(t.Context(), none, "#1", cache); err != nil || !bytes.Equal(kept, built) {
		t.Errorf("the cache gave %d bytes of %d: %v", len(kept), len(built), err)
	}
	wantNoHeaders := func(kernel, what string) {
		_, err := kmod.BuildAgainst(t.Context(), none, kernel, cache)
		if !errors.Is(err, kmod.ErrNotSupported) || !strings.Contains(err.Error(), "headers are not in "+none) {
			t.Errorf("%s: got %v", what, err)
		}
	}
	wantNoHeaders("#2", "another build of the kernel")
	testenv.Shell(t, "chmod o+w "+cache+"/*.ko")
	wantNoHeaders("#1", "a file that anyone may write")
}

func TestBuildQuotesTheCompiler(t *testing.T) {
	testenv.NeedPrograms(t, "make")
	headers := t.TempDir()
	if err := os.WriteFile(filepath.Join(headers, "Makefile"), []byte("modules:\n\tgcc-0 -c x.c; exit 1\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	_, err := kmod.BuildAgainst(t.Context(), headers, "#1", "")
	if !errors.Is(err, kmod.ErrNotSupported) || !strings.Contains(err.Error(), "gcc-0") {
		t.Errorf("got %v, want the compiler that is missing", err)
	}
}
