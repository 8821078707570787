package external_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"github.com/fwdbench/fwdbench/harness/internal/external"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/trafficgen"
)

var gateway, testerMAC, otherMAC = trafficgen.MAC{2, 0, 0, 0, 0, 1}, trafficgen.MAC{2, 0, 0, 0, 0, 2}, trafficgen.MAC{2, 0, 0, 0, 0, 3}

// A fakeSource sends one frame to each target, through a router or else a cable.
type fakeSource struct {
	trafficgen.Builtin
	can       trafficgen.Capabilities
	noCapture bool
	forwards  func(netip.Addr) bool // nil for a cable
}

func (s fakeSource) Capabilities() trafficgen.Capabilities { return s.can }

func (s fakeSource) Send(_ context.Context, w trafficgen.Workload) ([]trafficgen.Result, error) {
	if w.Plan.Capture > 0 && s.noCapture || w.Plan.Duration == 0 && !s.can.TimesFrames {
		return nil, errs.Unsupported("the source cannot follow this plan")
	}
	var file bytes.Buffer
	writer := pcapgo.NewWriter(&file)
	err := writer.WriteFileHeader(1<<16, layers.LinkTypeEthernet)
	capture := func(from, to trafficgen.MAC, addr netip.Addr, ttl int) {
		buf := gopacket.NewSerializeBuffer()
		err = errors.Join(err, gopacket.SerializeLayers(buf, gopacket.SerializeOptions{FixLengths: true},
			&layers.Ethernet{SrcMAC: from[:], DstMAC: to[:], EthernetType: layers.EthernetTypeIPv4},
			&layers.IPv4{Version: 4, TTL: uint8(ttl), Protocol: layers.IPProtocolUDP, SrcIP: net.IPv4zero, DstIP: addr.AsSlice()},
			&layers.UDP{DstPort: 9}))
		err = errors.Join(err, writer.WritePacket(gopacket.CaptureInfo{CaptureLength: len(buf.Bytes()), Length: len(buf.Bytes())}, buf.Bytes()))
	}

	var r trafficgen.Result
	stream := w.Streams[0]
	for _, target := range stream.Targets {
		if r.Sent++; s.can.CapturesSent {
			capture(testerMAC, gateway, target.Addr, stream.TTL)
		}
		switch {
		case s.forwards == nil:
			capture(testerMAC, gateway, target.Addr, stream.TTL)
		case stream.TTL > 1 && s.forwards(target.Addr):
			capture(gateway, otherMAC, target.Addr, stream.TTL-1)
		default:
			continue
		}
		r.Received++
	}
	r.Pcap = file.Bytes()
	return []trafficgen.Result{r}, err
}

func TestEveryKindOfSourceGivesTheSameVerdict(t *testing.T) {
	table, _, err := routes.Open("synthetic:full-view:1k", 1)
	if err != nil {
		t.Fatal(err)
	}
	matcher := routes.NewMatcher(table)
	covered := func(addr netip.Addr) bool { _, ok := matcher.Match(addr); return ok }
	for kind, source := range map[string]fakeSource{
		"built in":    {can: trafficgen.Builtin{}.Capabilities()},
		"loads only":  {can: trafficgen.Capabilities{SourceMAC: testerMAC}},
		"counts only": {noCapture: true},
	} {
		for want, forwards := range map[string]func(netip.Addr) bool{
			"":                     covered,
			"no router is between": nil,
			"nothing came back":    func(netip.Addr) bool { return false },
			"that no route covers": func(netip.Addr) bool { return true },
			" covers":              func(addr netip.Addr) bool { return covered(addr) && addr.As4()[3] != 255 },
		} {
			source.forwards = forwards
			addresses, finding, err := external.Router{
				Source: source, Stream: trafficgen.Config{Gateway: gateway}, Table: table, Matcher: matcher, Family: routes.IPv4, Seed: 1,
			}.Check(t.Context())
			switch {
			case want != "":
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("%s: got %v, want an error with %q", kind, err, want)
				}
			case err != nil || addresses == 0 || (finding != "") != source.noCapture:
				t.Errorf("%s: %d addresses, the finding %q, %v", kind, addresses, finding, err)
			}
		}
	}
}
