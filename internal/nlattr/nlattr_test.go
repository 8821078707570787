package nlattr

import (
	"testing"

	"github.com/mdlayher/netlink"
)

func TestReadsWhatTheLibraryEncodes(t *testing.T) {
	e := netlink.NewAttributeEncoder()
	e.Uint8(1, 8)
	e.Flag(2, true)
	e.String(3, "p0")
	for _, n := range []uint64{1 << 40, 5} {
		e.Nested(4, func(e *netlink.AttributeEncoder) error {
			e.Uint16(1, 16)
			e.Uint64(2, n)
			return nil
		})
	}
	b, err := e.Encode()
	if err != nil {
		t.Fatal(err)
	}
	a := Attrs(b)
	if a.Uint(1) != 8 || a.Get(2) == nil || a.Text(3) != "p0" || a.Uint(4, 1) != 16 || a.Uint(4, 2) != 1<<40 {
		t.Errorf("read %d, %v, %q, %d, %d", a.Uint(1), a.Get(2), a.Text(3), a.Uint(4, 1), a.Uint(4, 2))
	}
	if each := a.Each(4, 2); len(each) != 2 || each[1].Uint() != 5 {
		t.Errorf("both nests hold %v", each)
	}
	if a.Get(9) != nil || a.Uint(4, 9) != 0 {
		t.Error("an absent attribute has a value")
	}
	if cut := a[:len(a)-1].Each(4); len(cut) != 1 {
		t.Errorf("a truncated nest was read: %v", cut)
	}
}
