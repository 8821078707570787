// Package atomicfile replaces files whole or not at all.
package atomicfile

import (
	"io/fs"

	"github.com/google/renameio/v2"
)

// Write is os.WriteFile, except that a failure leaves what was there.
func Write(path string, data []byte, perm fs.FileMode) error {
	return renameio.WriteFile(path, data, perm)
}
