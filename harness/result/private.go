package result

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/fwdbench/fwdbench/internal/atomicfile"
)

// A run directory holds host names, addresses and kernel command lines, so only its
// owner may read it. Under sudo that is the user who called sudo.

// caller returns the user who called sudo, or else this process's.
func caller() atomicfile.Owner {
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if os.Geteuid() != 0 || uidErr != nil || gidErr != nil {
		return atomicfile.Owner{UID: os.Geteuid(), GID: os.Getegid()}
	}
	return atomicfile.Owner{UID: uid, GID: gid}
}

// ownerFor says whose the files in a directory are to be. Root takes no run
// from the user who has it.
func ownerFor(dir fs.FileInfo) atomicfile.Owner {
	if owner := atomicfile.OwnerOf(dir); owner.UID != 0 {
		return owner
	}
	return caller()
}

// makeDirs is os.MkdirAll, but gives the caller what it makes: a "runs" of root's
// would let them neither add a run nor delete one.
func makeDirs(dir string, perm fs.FileMode) error {
	err := os.Mkdir(dir, perm)
	if parent := filepath.Dir(filepath.Clean(dir)); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err := makeDirs(parent, 0o755); err != nil {
			return err
		}
		err = os.Mkdir(dir, perm)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if owner := caller(); err == nil && owner.UID != os.Geteuid() {
		_ = os.Lchown(dir, owner.UID, owner.GID) // not every file system has owners
	}
	return err
}

// makePrivate closes a directory to other users, unless it serves for more than
// the run, as /tmp does. Where it stays open, the files are private all the same.
func makePrivate(dir *os.File) error {
	info, err := dir.Stat()
	if err != nil {
		return err
	}
	names, err := dir.Readdirnames(0)
	if err != nil {
		return err
	}
	foreign := func(name string) bool { return name != RunFile && name != TrialsFile && name != reportFile }
	if info.Mode()&fs.ModeSticky == 0 && !slices.ContainsFunc(names, foreign) {
		owner := ownerFor(info)
		_ = dir.Chown(owner.UID, owner.GID)
		_ = dir.Chmod(0o700)
	}
	return nil
}

// replace changes a file of a run directory whole or not at all.
func replace(dir, name string, data []byte) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	return atomicfile.WritePrivate(filepath.Join(dir, name), data, ownerFor(info))
}
