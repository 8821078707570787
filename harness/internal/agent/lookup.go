package agent

import (
	"context"
	"errors"

	"github.com/fwdbench/fwdbench/kmod"
)

// lookupState is what the agent holds in the kernel to time lookups.
type lookupState struct{ timer *kmod.Timer }

func (l *lookupState) close() error {
	if l.timer == nil {
		return nil
	}
	return l.timer.Close()
}

// A TimerRequest says how lookups are to be timed.
type TimerRequest struct {
	Module  []byte // built for the router's kernel; without it BPF is used
	Ingress string
}

// OpenTimer readies the router for TimeLookups.
func (c *Client) OpenTimer(ctx context.Context, r TimerRequest) error {
	return order(ctx, c, "OpenTimer", r)
}

func (s *service) OpenTimer(r TimerRequest, _ *None) error {
	return s.do(func() (err error) {
		switch {
		case s.lookups.timer != nil:
		case r.Module != nil:
			s.lookups.timer, err = kmod.OpenModule(r.Module)
		default:
			s.lookups.timer, err = kmod.OpenBPF(r.Ingress)
		}
		return err
	})
}

// TimeLookups times the kernel's lookup on the table that is installed.
func (c *Client) TimeLookups(ctx context.Context, r kmod.Request) (kmod.Samples, error) {
	return call[kmod.Samples](ctx, c, "TimeLookups", r)
}

func (s *service) TimeLookups(r kmod.Request, samples *kmod.Samples) error {
	return s.do(func() (err error) {
		if s.lookups.timer == nil {
			return errors.New("no lookup timer is open")
		}
		*samples, err = s.lookups.timer.Time(s.ctx, r)
		return err
	})
}
