package machine

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// A Root is the directory that holds a machine's proc and sys.
type Root string

// Local is this machine's. Tests have others.
const Local Root = "/"

// Path returns the full name of a file.
func (r Root) Path(name ...string) string { return filepath.Join(string(r), path.Join(name...)) }

// Text returns what a small file holds, or "" if it cannot be read.
func (r Root) Text(name ...string) string {
	text, _ := r.read(name...)
	return text
}

func (r Root) read(name ...string) (string, error) {
	b, err := os.ReadFile(r.Path(name...))
	return strings.TrimSpace(string(b)), err
}

// glob returns names that are relative to the root.
func (r Root) glob(pattern ...string) []string {
	names, _ := fs.Glob(os.DirFS(string(r)), path.Join(pattern...)) // fails only on a bad pattern
	return names
}
