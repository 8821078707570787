package agent

import (
	"context"
	"errors"

	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// OpenRouter makes a router of the agent's namespace.
func (c *Client) OpenRouter(ctx context.Context, ports offload.Ports) (offload.Device, error) {
	return call[offload.Device](ctx, c, "OpenRouter", ports)
}

func (s *service) OpenRouter(ports offload.Ports, device *offload.Device) error {
	return s.do(func() (err error) {
		if s.router != nil {
			return errors.New("this agent is a router already")
		}
		if s.router, err = offload.Open(ports); err == nil {
			*device = s.router.Device()
		}
		return err
	})
}

// Configure gives the router's paths their settings.
func (c *Client) Configure(ctx context.Context, byPath map[string]offload.Settings) error {
	return order(ctx, c, "Configure", byPath)
}

func (s *service) Configure(byPath map[string]offload.Settings, _ *None) error {
	return s.do(func() error {
		if s.router == nil {
			return errors.New("this agent is no router")
		}
		return s.router.Configure(nil, byPath)
	})
}

// Path returns one of the router's paths, to be used from afar.
func (c *Client) Path(name string) Path { return Path{c, name} }

// A Path has the methods of offload.Path.
type Path struct {
	client *Client
	name   string
}

// A PathRequest names a path, and holds whatever the method needs.
type PathRequest struct {
	Path   string
	Family routes.Family
	Table  *routes.Table
}

func (s *service) onPath(r PathRequest, call func(offload.Path) error) error {
	return s.do(func() error {
		if s.router == nil {
			return errors.New("this agent is no router")
		}
		path, err := s.router.Path(r.Path)
		if err != nil {
			return err
		}
		return call(path)
	})
}

// Check says why the path cannot forward the family.
func (p Path) Check(ctx context.Context, family routes.Family) error {
	return order(ctx, p.client, "Check", PathRequest{Path: p.name, Family: family})
}

func (s *service) Check(r PathRequest, _ *None) error {
	return s.onPath(r, func(p offload.Path) error { return p.Check(r.Family) })
}

// Program installs the table.
func (p Path) Program(ctx context.Context, table *routes.Table) (offload.Installed, error) {
	return call[offload.Installed](ctx, p.client, "Program", PathRequest{Path: p.name, Table: table})
}

func (s *service) Program(r PathRequest, installed *offload.Installed) error {
	return s.onPath(r, func(p offload.Path) (err error) {
		if *installed, err = p.Program(s.ctx, r.Table); err == nil && usesFIB(r.Path) {
			installed.Bytes = fibBytes(r.Table)
		}
		return err
	})
}

// Activate makes frames take the path.
func (p Path) Activate(ctx context.Context) error {
	return order(ctx, p.client, "Activate", PathRequest{Path: p.name})
}

func (s *service) Activate(r PathRequest, _ *None) error {
	return s.onPath(r, func(p offload.Path) error { return p.Activate(s.ctx) })
}

// Deactivate ends what Activate began.
func (p Path) Deactivate(ctx context.Context) error {
	return order(ctx, p.client, "Deactivate", PathRequest{Path: p.name})
}

func (s *service) Deactivate(r PathRequest, _ *None) error {
	return s.onPath(r, func(p offload.Path) error { return p.Deactivate(s.ctx) })
}

// Counters reads the evidence.
func (p Path) Counters(ctx context.Context) (offload.Counters, error) {
	return call[offload.Counters](ctx, p.client, "Counters", PathRequest{Path: p.name})
}

func (s *service) Counters(r PathRequest, counters *offload.Counters) error {
	return s.onPath(r, func(p offload.Path) (err error) {
		*counters, err = p.Counters()
		return err
	})
}

// Remove takes the table out.
func (p Path) Remove(ctx context.Context) error {
	return order(ctx, p.client, "Remove", PathRequest{Path: p.name})
}

func (s *service) Remove(r PathRequest, _ *None) error {
	return s.onPath(r, func(p offload.Path) error { return p.Remove(s.ctx) })
}
