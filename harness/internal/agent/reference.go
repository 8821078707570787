package agent

import (
	"context"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/host"
)

// TimeReference times a fixed piece of work on the agent's machine.
func (c *Client) TimeReference(ctx context.Context) (time.Duration, error) {
	return call[time.Duration](ctx, c, "TimeReference", None{})
}

func (s *service) TimeReference(_ None, took *time.Duration) error {
	return s.do(func() (err error) {
		*took, err = host.TimeReference()
		return err
	})
}
