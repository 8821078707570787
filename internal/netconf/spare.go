package netconf

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	bpflink "github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// CheckSpare says why a port cannot be lent, and what would make it fit: it is
// missing or immovable, or has something that the move would destroy or that
// would sit in the path of every frame.
func CheckSpare(port string) error {
	if err := checkUnused(port); err != nil {
		return err
	}
	return checkMovable(port)
}

func checkUnused(port string) error {
	links, err := listLinks()
	if err != nil {
		return fmt.Errorf("listing ports: %w", err)
	}
	i := slices.IndexFunc(links, func(l netlink.Link) bool { return l.Attrs().Name == port })
	if i < 0 {
		return missingPort(port, links)
	}
	c := candidate{links[i].Attrs(), links[i], links}
	for _, check := range []func() error{
		c.isEthernet, c.noMaster, c.noUppers, c.noAddresses, c.noRoutes, c.noNextHops,
		c.noNeighbours, c.noProxies, c.noToken, c.noExtraMACs, c.noStaticGroups,
		c.noConnections, c.noQdiscs, c.noPrograms,
	} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func missingPort(port string, links []netlink.Link) error {
	var names []string
	for _, link := range links {
		if link.Attrs().EncapType == "ether" {
			names = append(names, link.Attrs().Name)
		}
	}
	const elsewhere = "if a run has it, wait, or after a killed one use 'fwdbench clean'"
	if len(names) == 0 {
		return fmt.Errorf("there is no port %s, nor any other Ethernet port; %s", port, elsewhere)
	}
	return fmt.Errorf("there is no port %s; use one of: %s; %s", port, strings.Join(names, ", "), elsewhere)
}

// A candidate is a port among all the links of its namespace.
type candidate struct {
	*netlink.LinkAttrs
	link  netlink.Link
	links []netlink.Link
}

func (c candidate) inUse(what, remedy string) error {
	return fmt.Errorf("port %s is not spare: it has %s; use another port, or free it with '%s'", c.Name, what, remedy)
}

func (c candidate) isEthernet() error {
	if c.EncapType != "ether" {
		return fmt.Errorf("%s is not an Ethernet port; use another", c.Name)
	}
	return nil
}

func (c candidate) noMaster() error {
	for _, l := range c.links {
		switch {
		case l.Attrs().Index != c.MasterIndex:
		case l.Type() == "openvswitch":
			return c.inUse("a place in Open vSwitch", "ovs-vsctl del-port "+c.Name)
		default:
			return c.inUse("the master "+l.Attrs().Name, "ip link set dev "+c.Name+" nomaster")
		}
	}
	return nil
}

func (c candidate) noUppers() error {
	for _, l := range c.links {
		// A veth names its peer as its parent, and a parent may be in another namespace.
		upper := l.Attrs()
		if upper.ParentIndex == c.Index && upper.Index != c.ParentIndex && upper.NetNsID < 0 {
			return c.inUse("the upper device "+upper.Name, "ip link del dev "+upper.Name)
		}
	}
	return nil
}

func (c candidate) noAddresses() error {
	addresses, err := listAddresses(c.link)
	for _, a := range addresses {
		if !c.regenerates(a) {
			return c.inUse("the address "+a.IPNet.String(), fmt.Sprintf("ip address del %s dev %s", a.IPNet, c.Name))
		}
	}
	return err
}

// regenerates reports whether a is the link-local address that the kernel makes
// whenever the port comes up.
func (c candidate) regenerates(a netlink.Addr) bool {
	if a.IP.To4() != nil || !a.IP.IsLinkLocalUnicast() || len(c.HardwareAddr) != 6 {
		return false
	}
	mac := c.HardwareAddr
	eui64 := []byte{mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]}
	return bytes.HasSuffix(a.IP, eui64) || a.Flags&unix.IFA_F_STABLE_PRIVACY != 0
}

func (c candidate) noRoutes() error {
	var refusal error
	for _, family := range []int{netlink.FAMILY_V4, netlink.FAMILY_V6} {
		anyTable := &netlink.Route{Table: unix.RT_TABLE_UNSPEC}
		err := netlink.RouteListFilteredIter(family, anyTable, netlink.RT_FILTER_TABLE, func(r netlink.Route) bool {
			ours := r.LinkIndex == c.Index ||
				slices.ContainsFunc(r.MultiPath, func(hop *netlink.NexthopInfo) bool { return hop.LinkIndex == c.Index })
			if ours && r.Protocol != unix.RTPROT_KERNEL && !isMulticastRoute(r) {
				refusal = c.inUse("a route to "+r.Dst.String(), fmt.Sprintf("ip route del %s table %d", r.Dst, r.Table))
			}
			return refusal == nil
		})
		// The host's routes may be changing; those over a spare port are not.
		if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
			return fmt.Errorf("listing routes: %w", err)
		}
	}
	return refusal
}

// isMulticastRoute spots the kernel's ff00::/8, which was not marked as its own before 5.11.
func isMulticastRoute(r netlink.Route) bool {
	return r.Table == unix.RT_TABLE_LOCAL && r.Dst != nil && r.Dst.IP.IsMulticast()
}

func (c candidate) noNextHops() error {
	request := nl.NewNetlinkRequest(unix.RTM_GETNEXTHOP, unix.NLM_F_DUMP)
	request.AddRawData(make([]byte, unix.SizeofNhmsg))
	request.AddRawData(nl.NewRtAttr(unix.NHA_OIF, nl.Uint32Attr(uint32(c.Index))).Serialize())
	hops, err := request.Execute(unix.NETLINK_ROUTE, unix.RTM_NEWNEXTHOP)
	if len(hops) > 0 {
		return c.inUse("a nexthop object", "ip nexthop flush dev "+c.Name)
	}
	if err != nil && !errors.Is(err, unix.EOPNOTSUPP) {
		return fmt.Errorf("listing nexthop objects: %w", err)
	}
	return nil
}

func (c candidate) noNeighbours() error {
	neighbours, err := netlink.NeighList(c.Index, netlink.FAMILY_ALL)
	for _, n := range neighbours {
		if n.State&netlink.NUD_PERMANENT != 0 && n.IP != nil {
			return c.inUse("the permanent neighbour "+n.IP.String(), fmt.Sprintf("ip neighbour del %s dev %s", n.IP, c.Name))
		}
	}
	return err
}

// noConnections looks for those over the link-local address: ours may be one.
func (c candidate) noConnections() error {
	sockets, _ := netlink.SocketDiagTCP(unix.AF_INET6) // the kernel may lack tcp_diag
	for _, s := range sockets {
		if s.State == netlink.TCP_ESTABLISHED && int(s.ID.Interface) == c.Index {
			return fmt.Errorf("port %s is not spare: it carries a connection with %s; use another port, or close that",
				c.Name, s.ID.Destination)
		}
	}
	return nil
}

// noQdiscs covers filters too, which need a qdisc with a handle. Those that the
// kernel attaches by itself have none.
func (c candidate) noQdiscs() error {
	qdiscs, err := netlink.QdiscList(c.link)
	for _, q := range qdiscs {
		if q.Attrs().Handle == 0 {
			continue
		}
		parent := "root"
		if q.Attrs().Parent == netlink.HANDLE_INGRESS {
			parent = q.Type()
		}
		return c.inUse("the qdisc "+q.Type(), fmt.Sprintf("tc qdisc del dev %s %s", c.Name, parent))
	}
	return err
}

func (c candidate) noPrograms() error {
	if c.Xdp != nil && c.Xdp.Attached {
		mode := "xdp"
		if c.Xdp.AttachMode == nl.XDP_ATTACHED_SKB {
			mode = "xdpgeneric"
		}
		return c.inUse("an XDP program", fmt.Sprintf("ip link set dev %s %s off", c.Name, mode))
	}
	for hook, name := range map[ebpf.AttachType]string{ebpf.AttachTCXIngress: "tcx_ingress", ebpf.AttachTCXEgress: "tcx_egress"} {
		attached, err := bpflink.QueryPrograms(bpflink.QueryOptions{Target: c.Index, Attach: hook})
		if err == nil && len(attached.Programs) > 0 { // kernels before 6.6 have no tcx
			return c.inUse("a tcx program", fmt.Sprintf("bpftool net detach %s dev %s", name, c.Name))
		}
	}
	return nil
}
