package trafficgen

import (
	"fmt"
	"net"
)

// A MAC is an Ethernet address. As text it reads 02:00:00:00:00:01.
type MAC [6]byte

func (m MAC) String() string { return net.HardwareAddr(m[:]).String() }

// MarshalText implements [encoding.TextMarshaler].
func (m MAC) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *MAC) UnmarshalText(text []byte) error {
	addr, err := net.ParseMAC(string(text))
	if err != nil || len(addr) != len(m) {
		return fmt.Errorf("%q is not a MAC address such as 02:00:00:00:00:01", text)
	}
	*m = MAC(addr)
	return nil
}
