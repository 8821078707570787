package formats

import (
	"io"
	"net/netip"
	"strconv"
	"strings"
)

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
