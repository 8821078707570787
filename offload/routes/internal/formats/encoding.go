package formats

import (
	"bytes"
	"io"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decodeText returns r as UTF-8 with LF line ends. Without a byte-order mark the
// bytes pass unchanged: prefixes are ASCII in every 8-bit encoding.
func decodeText(r io.Reader) io.Reader {
	return &unixLines{r: transform.NewReader(r, unicode.BOMOverride(transform.Nop))}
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

// A tail remembers how the text that was read through it ended.
type tail struct {
	r    io.Reader
	last string
}

func (t *tail) Read(p []byte) (int, error) {
	const keep = len("/128")
	n, err := t.r.Read(p)
	t.last += string(p[max(n-keep, 0):n])
	t.last = t.last[max(len(t.last)-keep, 0):]
	return n, err
}

// cuts reports whether the text ends within the length of its last prefix, as
// "10.3.0.0/2" does: the address has host bits, and with a further digit has none.
func (t *tail) cuts(last netip.Prefix) bool {
	length := strconv.Itoa(last.Bits())
	if last == last.Masked() || !strings.HasSuffix(t.last, "/"+length) {
		return false
	}
	for bits := range last.Addr().BitLen() + 1 {
		if whole := netip.PrefixFrom(last.Addr(), bits); strings.HasPrefix(strconv.Itoa(bits), length) && whole == whole.Masked() {
			return true
		}
	}
	return false
}
