package frame

import "encoding/binary"

const (
	ptpEventPort = 319
	ptpLen       = 44 // a Sync message

	// The tag fills sourcePortIdentity and sequenceId, so a NIC that matches
	// stamps to frames by sequenceId finds the low bits of our sequence number.
	ptpTagOffset = 20
)

// writePTPSync starts payload with a PTPv2 Sync message. It is marked two-step,
// which asks clocks on the way to leave it as it is.
func writePTPSync(payload []byte) {
	const (
		version         = 2
		twoStep         = 0x02
		unicast         = 0x04
		unicastInterval = 0x7f
	)
	clear(payload[:ptpLen])
	payload[1] = version
	binary.BigEndian.PutUint16(payload[2:], ptpLen)
	payload[6] = twoStep | unicast
	payload[33] = unicastInterval
}
