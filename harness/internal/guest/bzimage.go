package guest

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/klauspost/compress/zstd"
)

// extractKernel writes out the ELF kernel inside a bzImage. QEMU boots it through
// its PVH entry, which spares an emulated CPU some ten seconds of decompression.
func extractKernel(ctx context.Context, w *workshop, bzImage, vmlinux string) error {
	data, err := os.ReadFile(bzImage)
	if err != nil {
		return err
	}
	if data, err = bzImagePayload(data); err != nil {
		return fmt.Errorf("%s: %w", bzImage, err)
	}
	if data, err = decompress(ctx, w, data); err != nil {
		return fmt.Errorf("%s: %w", bzImage, err)
	}
	return os.WriteFile(vmlinux, data, 0o644)
}

// bzImagePayload finds the compressed kernel by the x86 boot protocol's header.
func bzImagePayload(image []byte) ([]byte, error) {
	const (
		setupSects    = 0x1f1
		magic         = 0x202
		payloadOffset = 0x248
		payloadLength = 0x24c
		sector        = 512
		sizeTrailer   = 4 // the uncompressed size, which kbuild appends
	)
	if len(image) < payloadLength+4 || !bytes.HasPrefix(image[magic:], []byte("HdrS")) {
		return nil, errors.New("not a bzImage")
	}
	start := (int(image[setupSects])+1)*sector + int(binary.LittleEndian.Uint32(image[payloadOffset:]))
	end := start + int(binary.LittleEndian.Uint32(image[payloadLength:])) - sizeTrailer
	if end < start || end > len(image) {
		return nil, errors.New("the bzImage is cut short")
	}
	return image[start:end], nil
}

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
	case bytes.HasPrefix(data, []byte("\x28\xb5\x2f\xfd")):
		decoder, err := zstd.NewReader(nil)
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		return decoder.DecodeAll(data, nil)
	}
	return nil, errors.New("compressed with neither xz nor zstd")
}
