package packet

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestStampsOfAnotherKindAreNotTaken(t *testing.T) {
	for _, test := range []struct {
		stamps Stamps
		flags  uint32
		want   bool
	}{
		{HardwareStamps, unix.TP_STATUS_TS_RAW_HARDWARE, true},
		{HardwareStamps, unix.TP_STATUS_TS_SOFTWARE, false}, // the NIC missed this frame
		{SoftwareStamps, unix.TP_STATUS_TS_SOFTWARE, true},
		{SoftwareStamps, 0, false}, // the kernel had not yet turned stamps on
	} {
		r := RXRing{ring: ring{memory: make([]byte, 128), slotSize: 128, slots: 1}, Stamps: test.stamps}
		header, _ := r.slot(0)
		*header = unix.Tpacket2Hdr{Status: unix.TP_STATUS_USER | test.flags, Sec: 3, Nsec: 7}

		var f Frame
		if !r.Peek(&f) || f.Stamped != test.want || f.Time != 3_000_000_007 {
			t.Errorf("%+v gives %+v", test, f)
		}
	}
}
