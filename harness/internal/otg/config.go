package otg

import (
	"cmp"
	"fmt"
	"math"

	"github.com/fwdbench/fwdbench/trafficgen"
)

// An object is one of the API's JSON.
type object = map[string]any

// The names of our ports tell our configuration from anyone else's.
const (
	txPort = "fwdbench-tx"
	rxPort = "fwdbench-rx"
)

// The tightest limits that Keysight documents. Every generator gets the same
// flows, so none can cut a list short unnoticed.
const (
	maxValues  = 1000 // in the list of one field, on UHD400
	minFlowPPS = 50   // below which UHD400 sends nothing
	maxFlows   = 256  // between two ports, on Ixia-c

	// MaxTargets is the longest sequence of destinations that a load can have.
	MaxTargets = maxFlows * maxValues
)

// SourceMAC is that of every frame.
var SourceMAC = trafficgen.MAC{0x02, 0xfb, 0, 0, 1, 0}

// The frames are those of trafficgen, as far as the API can say it.
const (
	ipv4Source      = "198.18.0.2"
	ipv6Source      = "2001:2::2"
	defaultTTL      = 2 // across one router and no further
	firstSourcePort = 49152
	discardPort     = 9
)

// choice is how the API writes one of several alternatives.
func choice(which string, value any) object { return object{"choice": which, which: value} }

func fixed(value any) object { return choice("value", value) }

func ports(tx, rx string) []object {
	if tx == rx {
		return []object{{"name": txPort, "location": tx}}
	}
	return []object{{"name": txPort, "location": tx}, {"name": rxPort, "location": rx}}
}

// A load is frames at a rate for a time, in the whole numbers that generators take.
type load struct {
	frames  trafficgen.Config
	pps     int // zero for the line rate
	seconds int
	capture bool // on the receiving port
}

// newLoad rounds up, as no rate or duration must pass untried.
func newLoad(frames trafficgen.Config, plan trafficgen.Plan) load {
	frames.RX = cmp.Or(frames.RX, frames.TX)
	return load{frames: frames, pps: int(math.Ceil(plan.Rate)), seconds: int(math.Ceil(plan.Duration.Seconds()))}
}

func (l load) receiver() string {
	if l.frames.RX == l.frames.TX {
		return txPort
	}
	return rxPort
}

// flows is how many the destinations need, or as many as a slow load can keep going.
func (l load) flows() int {
	n := (len(l.frames.Targets) + maxValues - 1) / maxValues
	if l.pps > 0 {
		n = min(n, max(l.pps/minFlowPPS, 1))
	}
	return n
}

// config has flows that end by themselves, even if we do not live to stop them.
// They get the destinations in turn, so flows that send in turn keep their order.
func (l load) config() object {
	flows := make([]object, l.flows())
	for i := range flows {
		var addrs []string
		for j := i; j < len(l.frames.Targets) && len(addrs) < maxValues; j += len(flows) {
			addrs = append(addrs, l.frames.Targets[j].Addr.String())
		}
		flows[i] = object{
			"name":     flowName(i),
			"tx_rx":    choice("port", object{"tx_name": txPort, "rx_names": []string{l.receiver()}}),
			"packet":   headers(l.frames, addrs),
			"size":     choice("fixed", l.frames.FrameSize),
			"rate":     l.rateOf(i, len(flows)),
			"duration": choice("fixed_seconds", object{"seconds": l.seconds}),
			"metrics":  object{"enable": true},
		}
	}
	config := object{"ports": ports(l.frames.TX, l.frames.RX), "flows": flows}
	if l.capture {
		config["captures"] = []object{{"name": "fwdbench", "port_names": []string{l.receiver()}, "format": "pcap"}}
	}
	return config
}

func flowName(i int) string { return fmt.Sprint("fwdbench-", i) }

// rateOf returns the share of flow i of n. Percentages never add up to over 100.
func (l load) rateOf(i, n int) object {
	if l.pps == 0 {
		return choice("percentage", math.Floor(1e6/float64(n))/1e4)
	}
	return choice("pps", (l.pps+n-1-i)/n)
}

func headers(frames trafficgen.Config, addrs []string) []object {
	headers := []object{choice("ethernet", object{"dst": fixed(frames.Gateway.String()), "src": fixed(SourceMAC.String())})}
	if frames.VLAN != 0 {
		headers = append(headers, choice("vlan", object{"id": fixed(frames.VLAN)}))
	}

	ttl := fixed(cmp.Or(frames.TTL, defaultTTL))
	ip := choice("ipv6", object{"src": fixed(ipv6Source), "dst": choice("values", addrs), "hop_limit": ttl})
	if frames.Targets[0].Addr.Is4() {
		ip = choice("ipv4", object{"src": fixed(ipv4Source), "dst": choice("values", addrs), "time_to_live": ttl})
	}
	sourcePorts := choice("increment", object{"start": firstSourcePort, "step": 1, "count": max(frames.Flows, 1)})
	return append(headers, ip, choice("udp", object{"src_port": sourcePorts, "dst_port": fixed(discardPort)}))
}
