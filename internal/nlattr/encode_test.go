package nlattr

import (
	"bytes"
	"testing"

	"github.com/mdlayher/netlink"
)

func TestEncodingIsThatOfPackageNetlink(t *testing.T) {
	encoder := netlink.NewAttributeEncoder()
	encoder.Nested(1, func(e *netlink.AttributeEncoder) error {
		e.String(2, "flower")
		e.Uint8(3, 7)
		e.Uint16(4, 0x102)
		e.Uint32(5, 0x1020304)
		e.Uint64(6, 1<<40)
		e.Bytes(7, []byte{1, 2, 3, 4, 5, 6})
		return nil
	})
	want, err := encoder.Encode()
	got := Nest(1, String(2, "flower"), Uint(3, uint8(7)), Uint(4, uint16(0x102)), Uint(5, uint32(0x1020304)),
		Uint(6, uint64(1<<40)), nil, Bytes(7, []byte{1, 2, 3, 4, 5, 6}))
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("got  %x\nwant %x, %v", got, want, err)
	}
}
