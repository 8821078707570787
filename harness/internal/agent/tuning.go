package agent

import (
	"context"

	"github.com/fwdbench/fwdbench/harness/internal/host"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
)

// A TuneRequest holds the arguments of Tune.
type TuneRequest struct {
	Ports  []string
	Tuning profiles.Tuning
}

// Tune applies the keys that change a machine and its ports, except irq_cpus.
// It is for the agent that has claimed the ports, before it lends them: the
// settings go where the ports go, and a child undoes nothing.
func (c *Client) Tune(ctx context.Context, ports []string, t profiles.Tuning) error {
	return order(ctx, c, "Tune", JSON[TuneRequest]{TuneRequest{ports, t}})
}

func (s *service) Tune(r JSON[TuneRequest], _ *None) error {
	return s.do(func() error { return host.Tune(&s.editor, r.Value.Ports, r.Value.Tuning) })
}

// A PinRequest holds the arguments of PinIRQs.
type PinRequest struct {
	Ports []result.Port
	CPUs  []int
}

// PinIRQs deals the interrupts of each port over the CPUs. It too is for the
// agent that has claimed the ports, which a child may have described.
func (c *Client) PinIRQs(ctx context.Context, ports []result.Port, cpus []int) error {
	return order(ctx, c, "PinIRQs", PinRequest{ports, cpus})
}

func (s *service) PinIRQs(r PinRequest, _ *None) error {
	return s.do(func() error { return host.PinIRQs(&s.editor, r.Ports, r.CPUs) })
}

// An UpRequest holds the arguments of SetUp.
type UpRequest struct {
	Ports []string
	MTU   int
}

// SetUp brings ports up, which is when most drivers request their interrupts.
func (c *Client) SetUp(ctx context.Context, ports []string, mtu int) error {
	return order(ctx, c, "SetUp", UpRequest{ports, mtu})
}

func (s *service) SetUp(r UpRequest, _ *None) error {
	return s.do(func() error {
		for _, port := range r.Ports {
			if err := s.editor.SetUp(port, r.MTU); err != nil {
				return err
			}
		}
		return nil
	})
}
