package routes

import (
	"encoding/binary"
	"net/netip"
)

// uint128 is an address as a number. IPv4 takes the lowest 32 bits.
type uint128 struct{ hi, lo uint64 }

func numberOf(a netip.Addr) uint128 {
	b := a.As16()
	if a.Is4() {
		return uint128{0, uint64(binary.BigEndian.Uint32(b[12:]))}
	}
	return uint128{binary.BigEndian.Uint64(b[:8]), binary.BigEndian.Uint64(b[8:])}
}

func (u uint128) addr(f Family) netip.Addr {
	var b [16]byte
	binary.BigEndian.PutUint64(b[:8], u.hi)
	binary.BigEndian.PutUint64(b[8:], u.lo)
	if f == IPv4 {
		return netip.AddrFrom4([4]byte(b[12:]))
	}
	return netip.AddrFrom16(b)
}

// withLowBits returns u with its lowest n bits taken from v.
func (u uint128) withLowBits(n int, v uint128) uint128 {
	hi, lo := uint64(1)<<max(n-64, 0)-1, uint64(1)<<n-1
	return uint128{u.hi&^hi | v.hi&hi, u.lo&^lo | v.lo&lo}
}

// withBit returns u with the bit of value 2^n set.
func (u uint128) withBit(n int) uint128 {
	if n >= 64 {
		return uint128{u.hi | 1<<(n-64), u.lo}
	}
	return uint128{u.hi, u.lo | 1<<n}
}

func hostBits(p netip.Prefix) int { return p.Addr().BitLen() - p.Bits() }
