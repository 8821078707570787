package harness

import (
	"context"
	"errors"
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/testbed"
	"github.com/fwdbench/fwdbench/offload"
)

// A station is a router of the bed, and what it holds at the moment.
type station struct {
	*testbed.Router
	device offload.Device

	table      *table
	programmed map[string]offload.Installed // by path
	active     string
	warm       map[*traffic]bool
	checked    map[edgeKey]tableCheck
	broken     error // its state is unknown since this
}

// program puts the cell's table on the cell's path, unless it is there.
func (s *station) program(ctx context.Context, c *cell) error {
	return s.change(func() error {
		if s.table != c.table {
			if err := s.clear(ctx); err != nil {
				return err
			}
			s.table = c.table
		}
		path := c.routerPath()
		if _, ok := s.programmed[path]; ok {
			return nil
		}
		installed, err := agent.Program.Call(ctx, s.Agent, agent.ProgramRequest{Path: path, Table: c.table.routes})
		if err != nil {
			return fmt.Errorf("installing %s: %w", c.Table, err)
		}
		s.programmed[path] = installed
		return nil
	})
}

// activate makes frames take the path, or none if it is empty.
func (s *station) activate(ctx context.Context, path string) error {
	return s.change(func() error {
		if s.active == path {
			return nil
		}
		s.active, s.warm = "", map[*traffic]bool{}
		if err := agent.Activate.Call(ctx, s.Agent, path); err != nil {
			return err
		}
		s.active = path
		return nil
	})
}

func (s *station) clear(ctx context.Context) error {
	if err := s.activate(ctx, ""); err != nil {
		return err
	}
	if len(s.programmed) > 0 {
		if err := agent.Clear.Call(ctx, s.Agent, agent.None{}); err != nil {
			return fmt.Errorf("removing %s: %w", s.table.Name, err)
		}
	}
	s.programmed = map[string]offload.Installed{}
	return nil
}

// empty takes out whatever the router holds.
func (s *station) empty(ctx context.Context) error {
	return s.change(func() error { return s.clear(ctx) })
}

// change lets nothing more be measured on a router that was left half changed.
func (s *station) change(f func() error) error {
	if s.broken != nil {
		return s.broken
	}
	err := f()
	if !errors.Is(err, errors.ErrUnsupported) { // a refusal comes before any change
		s.broken = err
	}
	return err
}
