package guest

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

const gzipMagic = "\x1f\x8b"

var errCompression = errors.New("compressed with none of gzip, xz and zstd")

// decompress returns the ELF file in data, which may be compressed.
func decompress(ctx context.Context, w *workshop, data []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(data, []byte("\x7fELF")):
		return data, nil
	case bytes.HasPrefix(data, []byte("\xfd7zXZ")):
		// Kernels use the x86 branch filter, which Go's xz library lacks.
		cmd := w.command(ctx, "xz", "--decompress")
		cmd.Stdin = bytes.NewReader(data)
		return output(ctx, cmd)
	case bytes.HasPrefix(data, []byte(gzipMagic)):
		reader, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(reader)
	case bytes.HasPrefix(data, []byte("\x28\xb5\x2f\xfd")):
		decoder, err := zstd.NewReader(nil)
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		return decoder.DecodeAll(data, nil)
	}
	return nil, errCompression
}
