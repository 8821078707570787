package otg

import (
	"math"

	"github.com/fwdbench/fwdbench/trafficgen"
)

// An object is one of the API's JSON.
type object = map[string]any

const flowName = "fwdbench"

// The frames are those of trafficgen, as far as the API can say it.
const (
	sourceMAC       = "02:fb:00:00:01:00"
	ipv4Source      = "198.18.0.2"
	ipv6Source      = "2001:2::2"
	ttl             = 2 // across one router and no further
	firstSourcePort = 49152
	discardPort     = 9
)

// choice is how the API writes one of several alternatives.
func choice(which string, value any) object { return object{"choice": which, which: value} }

func fixed(value any) object { return choice("value", value) }

func ports(tx, rx string) []object {
	if tx == rx {
		return []object{{"name": "tx", "location": tx}}
	}
	return []object{{"name": "tx", "location": tx}, {"name": "rx", "location": rx}}
}

// configuration has one flow, which ends by itself even if we do not live to stop it.
func configuration(frames trafficgen.Config, plan trafficgen.Plan) object {
	ports := ports(frames.TX, frames.RX)
	rate := choice("percentage", 100)
	if plan.Rate > 0 {
		rate = choice("pps", uint64(wholeRate(plan)))
	}
	return object{"ports": ports, "flows": []object{{
		"name":     flowName,
		"tx_rx":    choice("port", object{"tx_name": "tx", "rx_names": []any{ports[len(ports)-1]["name"]}}),
		"packet":   headers(frames),
		"size":     choice("fixed", frames.FrameSize),
		"rate":     rate,
		"duration": choice("fixed_seconds", object{"seconds": plan.Duration.Seconds()}),
		"metrics":  object{"enable": true},
	}}}
}

// wholeRate rounds up, as the API has no fractions and a rate must not pass untried.
func wholeRate(plan trafficgen.Plan) float64 { return math.Ceil(plan.Rate) }

func headers(frames trafficgen.Config) []object {
	headers := []object{choice("ethernet", object{"dst": fixed(frames.Gateway.String()), "src": fixed(sourceMAC)})}
	if frames.VLAN != 0 {
		headers = append(headers, choice("vlan", object{"id": fixed(frames.VLAN)}))
	}

	addrs := make([]string, len(frames.Targets))
	for i, target := range frames.Targets {
		addrs[i] = target.Addr.String()
	}
	ip := choice("ipv6", object{"src": fixed(ipv6Source), "dst": choice("values", addrs), "hop_limit": fixed(ttl)})
	if frames.Targets[0].Addr.Is4() {
		ip = choice("ipv4", object{"src": fixed(ipv4Source), "dst": choice("values", addrs), "time_to_live": fixed(ttl)})
	}
	sourcePorts := choice("increment", object{"start": firstSourcePort, "step": 1, "count": max(frames.Flows, 1)})
	return append(headers, ip, choice("udp", object{"src_port": sourcePorts, "dst_port": fixed(discardPort)}))
}
