package harness

import "context"

// openRouter makes a router of the station's agent.
func (v *visit) openRouter(ctx context.Context, s *station) (err error) {
	s.device, err = s.Agent.OpenRouter(ctx, s.Ports)
	return err
}
