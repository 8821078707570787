package rtnl

import (
	"net/netip"
	"strings"
	"syscall"
	"testing"

	"github.com/jsimonetti/rtnetlink/v2"
	"golang.org/x/sys/unix"
)

// FuzzRouteMessage reads any bytes, and then the route that package rtnetlink makes of them.
func FuzzRouteMessage(f *testing.F) {
	for prefix, gateway := range map[string]string{"198.19.0.0/16": "198.18.0.2", "2001:2:0:1::/64": "2001:2::2"} {
		hops := []NextHop{{2, netip.MustParseAddr(gateway)}, {Ifindex: 3}}
		f.Add(appendRoute(nil, Route{Prefix: netip.MustParsePrefix(prefix), Via: Via{Hops: hops[:1]}}, 0))
		f.Add(appendRoute(nil, Route{Prefix: netip.MustParsePrefix(prefix), Via: Via{Hops: hops}}, 0))
	}
	for kind, value := range map[uint16]string{unix.RTA_OIF: "", unix.RTA_MULTIPATH: "\x00\x00\x00\x00\x00\x00\x00"} {
		f.Add(appendString(make([]byte, unix.SizeofRtMsg), kind, value)) // a short index, and a hop of no length
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if len(b) < unix.SizeofRtMsg { // the kernel always sends the whole header
			return
		}
		parseEntry(b).Uses(-1) // must end

		var m rtnetlink.RouteMessage
		if m.UnmarshalBinary(b) != nil {
			return
		}
		written, err := m.MarshalBinary()
		if err != nil {
			return
		}
		e, a := parseEntry(written), m.Attributes
		if a.Dst != nil && !a.Dst.Equal(e.Prefix.Addr().AsSlice()) || int(a.OutIface) != e.Hop.Ifindex || a.Table != 0 && a.Table != e.Table {
			t.Errorf("got %+v for %+v", e, a)
		}
		for _, hop := range a.Multipath {
			if !e.Uses(int(hop.Hop.IfIndex)) {
				t.Errorf("%+v lacks a link of %+v", e, a)
			}
		}
	})
}

// The attributes of a link and of an error may be any, as long as they follow a whole header.
func FuzzLinkOrErrorMessage(f *testing.F) {
	f.Add("eth0", appendUint32(nil, unix.IFLA_MTU, 1500))
	f.Add("bond0", appendString(nil, unix.IFLA_STATS64, "short"))
	f.Fuzz(func(t *testing.T, text string, attrs []byte) {
		if len(text) > 255 || strings.Contains(text, "\x00") {
			return
		}
		link := parseLink(append(appendString(linkHeader(7), unix.IFLA_IFNAME, text), attrs...))
		if link.Stats(); link.Index != 7 || link.Name != text {
			t.Errorf("got the link %d, %q", link.Index, link.Name)
		}
		got := parseError(syscall.NetlinkMessage{
			Header: syscall.NlMsghdr{Type: unix.NLMSG_ERROR, Flags: unix.NLM_F_ACK_TLVS},
			Data:   append(appendString(make([]byte, unix.SizeofNlMsgerr), unix.NLMSGERR_ATTR_MSG, text), attrs...),
		})
		if got.Message != text {
			t.Errorf("got the message %q", got.Message)
		}
	})
}
