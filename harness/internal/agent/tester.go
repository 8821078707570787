package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/fwdbench/fwdbench/trafficgen"
)

// A Veth is a cable from the agent's namespace to that of a process. Each end is
// born in its place, so neither ever shows on the host.
type Veth struct {
	Name, Peer string
	PeerPID    int
}

// AddVeth makes one. It is for namespaces that end with their agent, and is not undone.
func (c *Client) AddVeth(ctx context.Context, v Veth) error { return order(ctx, c, "AddVeth", v) }

func (s *service) AddVeth(v Veth, _ *None) error {
	return s.do(func() error {
		veth := netlink.NewVeth(netlink.NewLinkAttrs())
		veth.Name, veth.PeerName, veth.PeerNamespace = v.Name, v.Peer, netlink.NsPid(v.PeerPID)
		if err := netlink.LinkAdd(veth); err != nil {
			return fmt.Errorf("making a veth pair: %w", err)
		}
		return nil
	})
}

// A TesterPort is a port for the generator's use alone.
type TesterPort struct {
	Name string
	MTU  int
	GRO  bool // a veth takes frames from XDP only while it has this on
}

// RaisePorts brings the tester's ports up, and keeps its own stack off them.
func (c *Client) RaisePorts(ctx context.Context, ports ...TesterPort) error {
	return order(ctx, c, "RaisePorts", ports)
}

func (s *service) RaisePorts(ports []TesterPort, _ *None) error {
	return s.do(func() error {
		for _, port := range ports {
			if err := s.raise(port); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *service) raise(port TesterPort) error {
	// IPv6 would solicit routers unasked, and disturb the router's counters.
	err := s.editor.SetSysctl("net/ipv6/conf/"+port.Name+"/disable_ipv6", "1")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if port.GRO {
		if err := s.editor.SetFeature(port.Name, "rx-gro", true); err != nil {
			return err
		}
	}
	return s.editor.SetUp(port.Name, port.MTU)
}

// A ProbeRequest sends the same plan through several routers, which take turns
// of Block probes.
type ProbeRequest struct {
	Routers []trafficgen.Config
	Plan    trafficgen.Plan
	Block   int
}

// Probe returns one result for each router.
func (c *Client) Probe(ctx context.Context, r ProbeRequest) ([]trafficgen.Result, error) {
	each := trafficgen.ProbeTimeout + time.Duration(float64(time.Second)/r.Plan.ProbeRate)
	ctx, cancel := context.WithTimeout(ctx, patience+each*time.Duration(r.Plan.Probes*len(r.Routers)))
	defer cancel()
	return call[[]trafficgen.Result](ctx, c, "Probe", r)
}

func (s *service) Probe(r ProbeRequest, results *[]trafficgen.Result) error {
	return s.do(func() (err error) {
		generators := make([]*trafficgen.Generator, len(r.Routers))
		for i, config := range r.Routers {
			if generators[i], err = trafficgen.Open(config); err != nil {
				return err
			}
			defer generators[i].Close()
		}
		*results, err = trafficgen.Interleave(s.ctx, r.Plan, r.Block, generators...)
		return err
	})
}

// A CalibrateRequest holds the arguments of trafficgen.Calibrate.
type CalibrateRequest struct {
	Config trafficgen.Config
	Plan   trafficgen.Plan
}

// Calibrate measures the tester alone, between two ports that are cabled together.
func (c *Client) Calibrate(ctx context.Context, config trafficgen.Config, plan trafficgen.Plan) (trafficgen.Calibration, error) {
	ctx, cancel := context.WithTimeout(ctx, patience+plan.Duration)
	defer cancel()
	return call[trafficgen.Calibration](ctx, c, "Calibrate", CalibrateRequest{config, plan})
}

func (s *service) Calibrate(r CalibrateRequest, calibration *trafficgen.Calibration) error {
	return s.do(func() (err error) {
		*calibration, err = trafficgen.Calibrate(s.ctx, r.Config, r.Plan)
		return err
	})
}
