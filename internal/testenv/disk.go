package testenv

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// SmallDisk mounts a tmpfs of 2 MiB, in a test that is isolated. Calling fill
// takes all the room that is left on it but for one page.
func SmallDisk(t testing.TB) (dir string, fill func()) {
	t.Helper()
	if os.Getenv(isolatedTest) == "" {
		t.Fatal("a disk is mounted only within Isolate")
	}
	dir = t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=2m,huge=never"); err != nil {
		t.Fatalf("mounting a tmpfs: %v", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	return dir, func() {
		t.Helper()
		spare := filepath.Join(dir, "spare")
		if err := os.WriteFile(spare, []byte{0}, 0o600); err != nil {
			t.Fatal(err)
		}
		defer os.Remove(spare)
		if err := os.WriteFile(filepath.Join(dir, "filler"), make([]byte, 2<<20), 0o600); !errors.Is(err, unix.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
	}
}
