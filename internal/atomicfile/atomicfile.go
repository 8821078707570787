// Package atomicfile replaces files whole or not at all.
package atomicfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// An Owner is the user and the group of a file.
type Owner struct{ UID, GID int }

// OwnerOf returns a file's.
func OwnerOf(info fs.FileInfo) Owner {
	stat := info.Sys().(*syscall.Stat_t)
	return Owner{int(stat.Uid), int(stat.Gid)}
}

// Write is os.WriteFile, except that a failure leaves what was there. As there,
// a symbolic link is followed, and a file that exists keeps its mode and owner.
// A FIFO, a device or an open file such as /dev/stdout cannot be replaced, and is
// written to.
func Write(path string, data []byte, perm fs.FileMode) error {
	return failure(path, write(path, data, perm))
}

// WritePrivate replaces whatever has that name, a symbolic link too, with a file
// that only the owner can read.
func WritePrivate(path string, data []byte, owner Owner) error {
	return failure(path, replace(path, data, &owner, renameio.WithStaticPermissions(0o600)))
}

func write(path string, data []byte, perm fs.FileMode) error {
	// Stat also refuses the links that fs.protected_symlinks forbids to follow.
	old, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	target, err := followLinks(path)
	switch {
	case errors.Is(err, errOpenFile), old != nil && !old.Mode().IsRegular():
		return appendTo(path, data)
	case err != nil:
		return err
	case old == nil:
		return replace(target, data, nil, renameio.WithPermissions(perm))
	}
	// A rename would ask only for the right to write to the directory.
	if err := unix.Access(target, unix.W_OK); err != nil {
		return err
	}
	return replace(target, data, new(OwnerOf(old)), renameio.WithStaticPermissions(old.Mode()))
}

var errOpenFile = errors.New("a link in /proc stands for an open file, not for a name")

// followLinks returns the name that path leads to, which need not exist.
func followLinks(path string) (string, error) {
	const maxLinks = 40 // the kernel's MAXSYMLINKS
	for range maxLinks {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(cmp.Or(dir, "."))
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, name)
		target, err := os.Readlink(path)
		switch {
		case errors.Is(err, unix.EINVAL), errors.Is(err, fs.ErrNotExist):
			return path, nil
		case err != nil:
			return "", err
		case inProc(dir):
			return "", errOpenFile
		case filepath.IsAbs(target):
			path = target
		default:
			path = dir + "/" + target // Join would take ".." back over a link
		}
	}
	return "", unix.ELOOP
}

func inProc(dir string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) == nil && stat.Type == unix.PROC_SUPER_MAGIC
}

// appendTo does not truncate: the shell has, unless it was told ">>".
func appendTo(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return cmp.Or(err, f.Close())
}

func replace(path string, data []byte, owner *Owner, mode renameio.Option) error {
	dir := filepath.Dir(path)
	f, err := renameio.NewPendingFile(path, mode, renameio.WithTempDir(dir))
	if err != nil {
		return err
	}
	defer f.Cleanup() //nolint:errcheck // the error that led to it says more
	if owner != nil {
		// Only root can give a file away, and not on every file system.
		if f.Chown(owner.UID, owner.GID) != nil {
			_ = f.Chown(-1, owner.GID)
		}
	}
	if _, err := f.Write(data); err != nil {
		return err
	}
	if err := f.CloseAtomicallyReplace(); err != nil {
		return err
	}
	syncDir(dir)
	return nil
}

// syncDir makes a rename outlast a power cut, where the directory allows. Without
// it the file is still whole, but may be the old one.
func syncDir(dir string) {
	if d, err := os.Open(dir); err == nil {
		_ = d.Sync()
		d.Close()
	}
}

// failure names the file that was asked for, in place of the temporary one.
func failure(path string, err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}
