package frame

import (
	"bytes"
	"encoding/binary"
)

// A Kind says what a received frame is to a stream.
type Kind uint8

// The kinds of received frames.
const (
	Foreign   Kind = iota // this process did not send it
	Stale                 // it belongs to another run or stream of this process
	Corrupted             // it belongs to this stream, but not as it is now
	Intact
)

// A Verdict is the outcome of checking one frame.
type Verdict struct {
	Kind         Kind
	WrongNextHop bool
	TTLUnchanged bool
	Seq          uint64
	Damage       string // which part of a corrupted frame is wrong
}

// Check judges a frame whose VLAN tag, if it had one, was taken off. Frames 0 to
// sent-1 have left. A router may change the MACs, the VLAN, the TTL and the IPv4
// checksum; every other byte must be as it was written.
func (s *Stream) Check(got []byte, vlan uint16, sent uint64) Verdict {
	vlanShift := s.ip - ethernetLen
	tagAt := s.tag - vlanShift
	if len(got) < tagAt+tagLen || binary.BigEndian.Uint32(got[tagAt:]) != signature {
		return Verdict{Kind: Foreign}
	}
	tag := binary.BigEndian.Uint64(got[tagAt+4:])
	if tag&^(MaxFrames-1) != s.id {
		return Verdict{Kind: Stale}
	}

	v := Verdict{Kind: Corrupted, Seq: tag & (MaxFrames - 1)}
	if v.Seq >= sent {
		v.Damage = "sequence number"
		return v
	}
	want := s.scratch[vlanShift:s.Write(s.scratch, v.Seq)]
	if v.Damage = s.damage(got, want); v.Damage != "" {
		return v
	}
	v.Kind = Intact
	v.TTLUnchanged = got[s.ttlOffset()] == s.spec.TTL
	nextHop := s.targets[s.TargetIndex(v.Seq)].nextHop
	v.WrongNextHop = nextHop != [6]byte{} && nextHop != [6]byte(got) ||
		s.spec.ReturnVLAN != 0 && s.spec.ReturnVLAN != vlan
	return v
}

func (s *Shape) ttlOffset() int {
	if s.ipv6 {
		return ethernetLen + ipv6HopLimit
	}
	return ethernetLen + ipv4TTL
}

// damage names the part of got that differs from want, if any. It overwrites want.
func (s *Shape) damage(got, want []byte) string {
	if len(got) < len(want) {
		return "length"
	}
	got = got[:len(want)] // a short frame that lost its VLAN tag gains padding

	ttl := got[s.ttlOffset()]
	if ttl != s.spec.TTL-1 && ttl != s.spec.TTL {
		return "TTL"
	}
	want[s.ttlOffset()] = ttl
	if !s.ipv6 {
		if fold(sum(got[ethernetLen:][:ipv4Len])) != 0xffff {
			return "IP checksum"
		}
		copy(want[ethernetLen+ipv4Checksum:][:2], got[ethernetLen+ipv4Checksum:])
	}

	const macsLen = 12
	if bytes.Equal(got[macsLen:], want[macsLen:]) {
		return ""
	}
	udp, destination := ethernetLen+ipv4Len, ethernetLen+ipv4Destination
	if s.ipv6 {
		udp, destination = ethernetLen+ipv6Len, ethernetLen+ipv6Destination
	}
	differs := func(from, to int) bool { return !bytes.Equal(got[from:to], want[from:to]) }
	switch {
	case differs(destination, udp):
		return "destination"
	case differs(macsLen, destination):
		return "IP header"
	case differs(udp+udpLen, len(want)):
		return "payload"
	case differs(udp, udp+udpChecksum):
		return "UDP header"
	}
	return "UDP checksum"
}
