package formats

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decodeText returns r as UTF-8 with LF line ends, or nil if head is not text.
// Other 8-bit encodings pass unchanged: prefixes are ASCII in all of them.
func decodeText(r io.Reader, head []byte) io.Reader {
	var withoutBOM transform.Transformer = transform.Nop
	switch {
	case startsWith("\xff\xfe", "\xfe\xff")(head):
	case zeroInEveryOther(head, 0):
		withoutBOM = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case zeroInEveryOther(head, 1):
		withoutBOM = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case bytes.IndexByte(head[:min(len(head), mrtHeaderSize)], 0) >= 0:
		return nil
	}
	return &unixLines{r: transform.NewReader(r, unicode.BOMOverride(withoutBOM))}
}

// zeroInEveryOther reports whether head starts like ASCII written as UTF-16.
func zeroInEveryOther(head []byte, first int) bool {
	const sample = 8
	for i, b := range head[:min(len(head), sample)] {
		if (b == 0) != (i%2 == first) {
			return false
		}
	}
	return len(head) >= sample
}

// unixLines turns CRLF and a lone CR into LF.
type unixLines struct {
	r       io.Reader
	afterCR bool
}

func (u *unixLines) Read(p []byte) (int, error) {
	n, err := u.r.Read(p)
	if !u.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := p[:0]
	for _, b := range p[:n] {
		switch {
		case b == '\r':
			kept = append(kept, '\n')
		case b != '\n' || !u.afterCR:
			kept = append(kept, b)
		}
		u.afterCR = b == '\r'
	}
	return len(kept), err
}
