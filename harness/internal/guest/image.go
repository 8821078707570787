// Package guest builds Debian kernels into guest images and boots them in QEMU.
//
// [Prepare] makes an [Image], [Boot] runs a program as PID 1 on it, and that
// program calls [Init] to get a byte stream back to the host. A guest has no
// disk, and no network but the ports that its caller asks for.
package guest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fwdbench/fwdbench/kmod"
)

// The files of an image's directory.
const (
	manifestFile = "image.json"
	kernelFile   = "vmlinux"
	modulesDir   = "modules" // the same name in the guest
	headersDir   = "headers" // kept to rebuild the lookup module
)

// Image is a kernel with the modules that a guest needs. Its files never change.
type Image struct {
	Release string `json:"release"` // as uname -r prints it
	Version string `json:"version"` // of Debian's packages
	Dir     string `json:"dir"`
}

// LookupModule returns [kmod.Source] built for the image's kernel.
func (img *Image) LookupModule() ([]byte, error) {
	return os.ReadFile(img.lookupModulePath())
}

// lookupModulePath is named for the source, so that different builds of
// fwdbench can share an image.
func (img *Image) lookupModulePath() string {
	return filepath.Join(img.Dir, "lookup-"+digest(kmod.Source())+".ko")
}

func (img *Image) hasLookupModule() bool {
	_, err := os.Stat(img.lookupModulePath())
	return err == nil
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
func openImage(dir string) (*Image, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	img := new(Image)
	if err := readJSON(filepath.Join(dir, manifestFile), img); err != nil {
		return nil, err
	}
	img.Dir = dir
	return img, nil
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
