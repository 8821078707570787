package formats

import (
	"bytes"
	"errors"
	"io"

	"github.com/ulikunitz/xz"
)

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
