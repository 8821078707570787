package trafficgen

import "fmt"

// circumstances are what a verdict needs to know beyond the counts.
type circumstances struct {
	tx, rx    string
	gateway   MAC
	rate      float64 // as asked for, or zero
	linkFault string
	cutShort  error
	damage    string
}

// judge decides whether the figures of r hold, naming the gravest reason if not.
func judge(r Result, c circumstances) (Status, string) {
	switch {
	case c.linkFault != "":
		return Invalid, c.linkFault
	case c.cutShort != nil:
		return Invalid, fmt.Sprintf("sending on %s ended after %d frames: %v", c.tx, r.Sent, c.cutShort)
	case r.Corrupted > 0:
		return Invalid, fmt.Sprintf("%d of %d frames came back corrupted, the first in its %s", r.Corrupted, r.Sent, c.damage)
	case c.damage != "":
		return Invalid, "copies of frames came back corrupted, the first in its " + c.damage
	case r.WrongNextHop > 0:
		return Invalid, fmt.Sprintf("%d of %d frames took the wrong next hop: %s", r.WrongNextHop, r.Sent, r.Misrouted)
	case r.Received == 0 && r.Lost > 0:
		return Invalid, fmt.Sprintf("nothing came back on %s; likely causes: %s is not the MAC of the router's port, "+
			"forwarding is off, the router has no route to the destinations or no static neighbour entry for their next hop, "+
			"its rp_filter or firewall drops the source, or the cables or VLANs lead elsewhere", c.rx, c.gateway)
	case r.Rate < c.rate*(1-rateTolerance):
		return GeneratorLimited, fmt.Sprintf("the tester sent %.0f of the %.0f frames a second asked for", r.Rate, c.rate)
	case r.TesterDrops > 0:
		return GeneratorLimited, fmt.Sprintf("the tester's own sockets or ports dropped %d of %d frames", r.TesterDrops, r.Sent)
	}
	return OK, ""
}
