package formats

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// Limits on the input, each far above what real tables need.
const (
	maxContent = 64 << 30 // bytes after decompression
	maxBarren  = 32 << 20 // bytes from one prefix to the next different one
	maxRatio   = 400      // of content to compressed input, once past maxBarren
	maxLayers  = 2        // downloads sometimes compress a file again
	maxWindow  = 256 << 20
)

type codec struct {
	name  string
	magic func(head []byte) bool
	open  func(io.Reader) (io.ReadCloser, error)
}

var codecs = []codec{
	{"gzip", startsWith("\x1f\x8b"), func(r io.Reader) (io.ReadCloser, error) {
		return gzip.NewReader(r)
	}},
	{"bzip2", regexp.MustCompile(`^BZh[1-9]`).Match, func(r io.Reader) (io.ReadCloser, error) {
		return io.NopCloser(bzip2.NewReader(r)), nil
	}},
	{"xz", startsWith("\xfd7zXZ\x00"), openXZ},
	{"zstd", startsWith("\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"), func(r io.Reader) (io.ReadCloser, error) {
		d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	}},
}

func startsWith(magics ...string) func([]byte) bool {
	return func(head []byte) bool {
		for _, m := range magics {
			if bytes.HasPrefix(head, []byte(m)) {
				return true
			}
		}
		return false
	}
}

func findCodec(head []byte) (codec, bool) {
	for _, c := range codecs {
		if c.magic(head) {
			return c, true
		}
	}
	return codec{}, false
}

func isArchive(head []byte) bool {
	const tarMagicAt = 257
	return startsWith("PK\x03\x04")(head) || len(head) > tarMagicAt && startsWith("ustar\x00", "ustar  \x00")(head[tarMagicAt:])
}

// input is the decompressed content, held to the limits.
type input struct {
	compression string
	err         error // the first failure, which every later read repeats

	file     tap
	content  tap
	progress int64 // content.n at the last new prefix
	decoders []io.Closer
}

func unpack(r io.Reader) (*input, error) {
	in := &input{file: tap{r: r}}
	r = &in.file
	for {
		layer := bufio.NewReaderSize(&tap{r: r}, headSize)
		head := peek(layer)
		c, compressed := findCodec(head)
		switch {
		case isArchive(head):
			return nil, errors.New("a zip or tar archive, or a spreadsheet: extract the table, or save it as CSV")
		case !compressed:
			in.content.r = layer
			return in, nil
		case len(in.decoders) == maxLayers:
			return nil, fmt.Errorf("compressed more than %d times over: decompress it first", maxLayers)
		}
		in.compression = strings.TrimPrefix(in.compression+"+"+c.name, "+")
		decoder, err := c.open(layer)
		if err != nil {
			return nil, in.explain(err)
		}
		in.decoders, r = append(in.decoders, decoder), decoder
	}
}

func (in *input) close() {
	for _, d := range in.decoders {
		d.Close()
	}
}

func (in *input) markProgress() { in.progress = in.content.n }

func (in *input) Read(p []byte) (int, error) {
	if in.err != nil {
		return 0, in.err
	}
	n, err := in.content.Read(p)
	switch size := in.content.n; {
	case err != nil && !errors.Is(err, io.EOF):
		in.err = in.explain(err)
	case size > maxBarren && size/maxRatio > in.file.n:
		in.err = fmt.Errorf("offset %d: the %s data expands more than %d times, which is the limit: if it is a table, decompress it first", in.file.n, in.compression, maxRatio)
	case size-in.progress > maxBarren:
		in.err = fmt.Errorf("offset %d: no new route in %d MiB, which is the limit: check that this is a route table", size, maxBarren>>20)
	case size > maxContent:
		in.err = fmt.Errorf("more than %d GiB, which is the limit: keep only the prefixes", maxContent>>30)
	default:
		return n, err
	}
	return 0, in.err
}

func (in *input) explain(err error) error {
	switch {
	case in.file.err != nil && !errors.Is(in.file.err, io.EOF):
		return in.file.err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return fmt.Errorf("offset %d: the %s data is truncated: fetch the file again", in.file.n, in.compression)
	}
	return fmt.Errorf("before offset %d: the %s data is damaged or truncated (%w): fetch the file again", in.file.n, in.compression, err)
}

// tap counts the bytes of a reader and makes its first error permanent, so that
// peeking cannot swallow it.
type tap struct {
	r   io.Reader
	n   int64
	err error
}

func (t *tap) Read(p []byte) (n int, err error) {
	if t.err == nil {
		n, t.err = t.r.Read(p)
		t.n += int64(n)
	}
	return n, t.err
}

// xzReader insists on the stream footer. The library reports a clean end when
// its input stops between two blocks.
type xzReader struct {
	decoder *xz.Reader
	ending  xzEnding
}

func openXZ(r io.Reader) (io.ReadCloser, error) {
	x := new(xzReader)
	var err error
	x.decoder, err = xz.NewReader(io.TeeReader(r, &x.ending))
	return io.NopCloser(x), err
}

func (x *xzReader) Read(p []byte) (int, error) {
	n, err := x.decoder.Read(p)
	if errors.Is(err, io.EOF) && x.ending != (xzEnding{'Y', 'Z'}) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// xzEnding keeps the last two bytes written to it, not counting zero padding.
type xzEnding [2]byte

func (e *xzEnding) Write(p []byte) (int, error) {
	data := bytes.TrimRight(p, "\x00")
	for _, b := range data[max(len(data)-len(e), 0):] {
		e[0], e[1] = e[1], b
	}
	return len(p), nil
}
