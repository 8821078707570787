package stamp

import (
	"encoding/binary"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func controlMessage(t testing.TB, level, kind int32, body any) []byte {
	t.Helper()
	header := unix.Cmsghdr{Level: level, Type: kind}
	header.SetLen(unix.CmsgLen(binary.Size(body)))
	b := make([]byte, unix.CmsgSpace(binary.Size(body)))
	if _, err := binary.Encode(b, binary.NativeEndian, header); err != nil {
		t.Fatal(err)
	}
	if _, err := binary.Encode(b[unix.CmsgLen(0):], binary.NativeEndian, body); err != nil {
		t.Fatal(err)
	}
	return b
}

func TestParseDeparture(t *testing.T) {
	times := func(software, hardware int64) []byte {
		return controlMessage(t, unix.SOL_SOCKET, unix.SCM_TIMESTAMPING,
			unix.ScmTimestamping{Ts: [3]unix.Timespec{0: unix.NsecToTimespec(software), 2: unix.NsecToTimespec(hardware)}})
	}
	key := func(point uint32) []byte {
		return controlMessage(t, unix.SOL_PACKET, unix.PACKET_TX_TIMESTAMP,
			unix.SockExtendedErr{Origin: unix.SO_EE_ORIGIN_TIMESTAMPING, Info: point, Data: 41})
	}
	sent := key(unix.SCM_TSTAMP_SND)

	for name, test := range map[string]struct {
		control  []byte
		hardware bool
		want     int64 // zero for no stamp
	}{
		"software":              {slices.Concat(times(5e9+1, 0), sent), false, 5e9 + 1},
		"hardware":              {slices.Concat(times(5e9+1, 7e9+2), sent), true, 7e9 + 2},
		"software for hardware": {slices.Concat(times(5e9+1, 0), sent), true, 0},
		"taken at the qdisc":    {slices.Concat(times(5e9+1, 0), key(unix.SCM_TSTAMP_SCHED)), false, 0},
		"without a key":         {times(5e9+1, 0), false, 0},
		"cut off":               {slices.Concat(times(5e9+1, 0), sent[:20]), false, 0},
	} {
		got, ok := ParseDeparture(test.control, test.hardware)
		if ok != (test.want != 0) || ok && got != (Departure{Key: 41, Time: test.want}) {
			t.Errorf("%s: %+v, %v", name, got, ok)
		}
	}
}

func FuzzDeparture(f *testing.F) {
	times := controlMessage(f, unix.SOL_SOCKET, unix.SCM_TIMESTAMPING, unix.ScmTimestamping{Ts: [3]unix.Timespec{{Sec: 5}, {}, {Sec: 7}}})
	key := controlMessage(f, unix.SOL_PACKET, unix.PACKET_TX_TIMESTAMP, unix.SockExtendedErr{Origin: unix.SO_EE_ORIGIN_TIMESTAMPING, Data: 41})
	other := controlMessage(f, unix.SOL_SOCKET, unix.SO_RXQ_OVFL, uint32(3))
	f.Add(slices.Concat(times, key), false)
	f.Add(slices.Concat(key, other, times), true)
	f.Fuzz(func(t *testing.T, control []byte, hardware bool) {
		got, ok := ParseDeparture(control, hardware)
		if again, still := ParseDeparture(slices.Concat(other, control), hardware); again != got || still != ok {
			t.Errorf("got %+v, %v, but %+v, %v after another message", got, ok, again, still)
		}
	})
}
