package agent

import (
	"context"
	"errors"
	"reflect"
	"runtime"

	"github.com/fwdbench/fwdbench/internal/netconf"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// loadState is what an agent holds for the length of one measurement under load.
type loadState struct {
	editor netconf.Editor

	holding   bool
	generator *trafficgen.Generator
	config    trafficgen.Config // of that generator
}

func (l *loadState) close() error {
	l.holding = false
	return errors.Join(l.closeGenerator(), l.editor.Undo())
}

func (l *loadState) closeGenerator() (err error) {
	if l.generator != nil {
		err, l.generator = l.generator.Close(), nil
	}
	return err
}

// HoldGenerator keeps the generator open from one Offer to the next, until
// EndLoad. Opening it resets the link of some NICs.
func (c *Client) HoldGenerator(ctx context.Context) error {
	return order(ctx, c, "HoldGenerator", None{})
}

func (s *service) HoldGenerator(None, *None) error {
	return s.do(func() error {
		s.load.holding = true
		return nil
	})
}

// EndLoad puts back all that was set up for a load, on a tester or a router.
func (c *Client) EndLoad(ctx context.Context) error { return order(ctx, c, "EndLoad", None{}) }

func (s *service) EndLoad(None, *None) error { return s.do(s.load.close) }

// An OfferRequest holds the arguments of Offer.
type OfferRequest struct {
	Config trafficgen.Config
	Plan   trafficgen.Plan
}

// Offer sends one load, which must have a duration.
func (c *Client) Offer(ctx context.Context, config trafficgen.Config, plan trafficgen.Plan) (trafficgen.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, patience+plan.Duration+plan.Drain)
	defer cancel()
	return call[trafficgen.Result](ctx, c, "Offer", OfferRequest{config, plan})
}

func (s *service) Offer(r OfferRequest, frames *trafficgen.Result) error {
	return s.do(func() (err error) {
		l := &s.load
		if l.generator == nil || !reflect.DeepEqual(l.config, r.Config) {
			if err := l.closeGenerator(); err != nil {
				return err
			}
			if l.generator, err = trafficgen.Open(r.Config); err != nil {
				return err
			}
			l.config = r.Config
		}
		runtime.GC() // of the request, which would otherwise be collected during the trial
		if *frames, err = l.generator.Run(s.ctx, r.Plan); !l.holding {
			err = errors.Join(err, l.closeGenerator())
		}
		return err
	})
}
