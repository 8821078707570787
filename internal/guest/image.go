// Package guest builds kernels into guest images and boots them in QEMU.
//
// [Prepare] makes an [Image], [Boot] runs a program as PID 1 on it, and that
// program calls [Init] to get a byte stream back to the host. A guest has no
// disk, and no network but the ports that its caller asks for.
package guest

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// The files of an image's directory.
const (
	manifestFile = "image.json"
	kernelFile   = "vmlinux" // or a bzImage, if QEMU cannot boot what is inside
	modulesDir   = "modules" // the same name in the guest
	headersDir   = "headers" // Debian's, kept to rebuild the lookup module
)

// Image is a kernel with the modules that a guest needs. Its files never change.
type Image struct {
	Release string `json:"release"` // as uname -r prints it
	Version string `json:"version"` // of Debian's packages, or a digest of the user's files
	Dir     string `json:"dir"`
	// Lacks says, by module, why the kernel is known not to have a driver.
	Lacks map[string]string `json:"lacks,omitempty"`

	module fs.FS // the source of the lookup module
}

// LookupModule returns the module that [Prepare] was given, built for the image's kernel,
// or nil if the kernel came with nothing to build it against.
func (img *Image) LookupModule() ([]byte, error) {
	ko, err := os.ReadFile(img.LookupModulePath())
	if errors.Is(err, fs.ErrNotExist) && exists(img.Dir) && !img.awaitsLookupModule() {
		return nil, nil
	}
	return ko, err
}

// LookupModulePath is named for the source, so that different builds of
// fwdbench can share an image.
func (img *Image) LookupModulePath() string {
	return filepath.Join(img.Dir, "lookup-"+digest(img.module)+".ko")
}

// awaitsLookupModule reports whether the module can be built and has not been.
func (img *Image) awaitsLookupModule() bool {
	return exists(filepath.Join(img.Dir, headersDir)) && !exists(img.LookupModulePath())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// firstPresent returns the first of some names that exists under root.
func firstPresent(root string, names ...string) (string, bool) {
	for _, name := range names {
		if exists(filepath.Join(root, name)) {
			return name, true
		}
	}
	return "", false
}

// digest identifies the contents of a flat, embedded directory.
func digest(dir fs.FS) string {
	h := sha256.New()
	names, _ := fs.Glob(dir, "*") // the pattern is valid
	for _, name := range names {
		data, _ := fs.ReadFile(dir, name) // and embedded files can be read
		fmt.Fprintf(h, "%s %d\n%s", name, len(data), data)
	}
	return fmt.Sprintf("%.6x", h.Sum(nil))
}

// openImage reads the image in dir, or in the directory that dir links to.
func openImage(dir string, module fs.FS) (_ *Image, err error) {
	img := &Image{module: module}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	err = readJSON(filepath.Join(dir, manifestFile), img)
	img.Dir = dir
	return img, err
}

func readJSON(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func writeJSON(path string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}
