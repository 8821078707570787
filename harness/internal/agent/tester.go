package agent

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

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
	sending := float64(r.Plan.Probes*len(r.Routers)) / r.Plan.ProbeRate
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(sending)*time.Second)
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

// Calibrate measures the tester alone, between two ports that are cabled together.
func (c *Client) Calibrate(ctx context.Context, config trafficgen.Config) (trafficgen.Calibration, error) {
	return call[trafficgen.Calibration](ctx, c, "Calibrate", config)
}

func (s *service) Calibrate(config trafficgen.Config, calibration *trafficgen.Calibration) error {
	return s.do(func() (err error) {
		*calibration, err = trafficgen.Calibrate(s.ctx, config, trafficgen.Plan{})
		return err
	})
}
