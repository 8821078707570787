package otg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// Engine names the source of a Result that comes from here. Of such frames
// nothing is known but how many came back.
const Engine trafficgen.Engine = "otg"

// Granularity is what every load lasts a multiple of: IxNetwork refuses fractions of a second.
const Granularity = time.Second

const (
	// maxOverrun is how long a slow generator may send beyond its time before it is stopped.
	maxOverrun = 3 * time.Second
	// settleTimeout is for a load to start, and for its counters to stand still.
	settleTimeout = 30 * time.Second
)

// ErrNoCapture means that the generator refuses to capture frames, as UHD400 does.
var ErrNoCapture = errors.New("the generator captures no frames")

// Offer sends one load, and counts what comes back. Of frames it heeds TX and RX,
// which are port locations, Gateway, Targets, TTL, FrameSize, VLAN and Flows; of
// plan, Rate, Drain and Duration, which it rounds up to the Granularity. The result
// has no latency: the API gives a minimum, a mean and a maximum, and no quantile.
func (c *Client) Offer(ctx context.Context, frames trafficgen.Config, plan trafficgen.Plan) (trafficgen.Result, error) {
	l := newLoad(frames, plan)
	if limit := c.limits[l.shape()]; limit > 0 && (l.pps == 0 || l.pps > limit) {
		l.pps = limit
	}
	if err := c.configure(ctx, l); err != nil {
		return trafficgen.Result{}, err
	}
	h, err := c.send(ctx, l, plan.Drain)
	if err != nil {
		return trafficgen.Result{}, err
	}
	return l.result(h.last().counters, h.rate(), plan.Rate), nil
}

// Send implements [trafficgen.Source].
func (c *Client) Send(ctx context.Context, w trafficgen.Workload) ([]trafficgen.Result, error) {
	if len(w.Streams) != 1 || w.Plan.Duration == 0 {
		return nil, errs.Unsupported("an Open Traffic Generator takes one stream, and a load with a duration")
	}
	r, err := c.Offer(ctx, w.Streams[0], w.Plan)
	return []trafficgen.Result{r}, err
}

// Prepare implements [trafficgen.Source].
func (c *Client) Prepare(ctx context.Context, w trafficgen.Workload) error {
	return c.MeasureLimit(ctx, w.Streams[0], w.Plan.Rate)
}

// Granularity implements [trafficgen.Source].
func (*Client) Granularity() time.Duration { return Granularity }

// Capabilities implements [trafficgen.Source].
func (*Client) Capabilities() trafficgen.Capabilities {
	return trafficgen.Capabilities{Name: "an Open Traffic Generator", MaxTargets: MaxTargets, SourceMAC: SourceMAC}
}

// Once is the plan that sends to each of so many targets at least once.
func Once(targets int) trafficgen.Plan {
	return trafficgen.Plan{Rate: float64(max(targets, minFlowPPS)), Duration: Granularity}
}

// Capture sends to each target at least once, and returns a pcap or pcapng file
// of what the receiving port got.
func (c *Client) Capture(ctx context.Context, frames trafficgen.Config) ([]byte, error) {
	l := newLoad(frames, Once(len(frames.Targets)))
	l.capture = true
	capture := func(state string) error {
		return c.order(ctx, "/control/state", choice("port", choice("capture", object{"port_names": []string{l.receiver()}, "state": state})))
	}
	err := c.configure(ctx, l)
	if err == nil {
		err = capture("start")
	}
	if isRefusal(err) {
		return nil, fmt.Errorf("%w: %w", ErrNoCapture, err)
	} else if err != nil {
		return nil, err
	}
	if _, err := c.send(ctx, l, 0); err != nil {
		return nil, err
	}
	if err := capture("stop"); err != nil {
		return nil, err
	}
	return c.fetch(ctx, http.MethodPost, "/monitor/capture", object{"port_name": l.receiver()})
}

func (c *Client) configure(ctx context.Context, l load) error {
	if n := len(l.frames.Targets); n == 0 || n > MaxTargets || l.seconds <= 0 {
		return fmt.Errorf("a load needs a duration, and from 1 to %d destinations", MaxTargets)
	}
	return c.setConfig(ctx, l.config())
}

// send starts the configured load, and leaves it stopped whatever happens.
func (c *Client) send(ctx context.Context, l load, drain time.Duration) (*history, error) {
	h := &history{started: time.Now(), duration: time.Duration(l.seconds) * time.Second}
	err := c.transmit(ctx, "start")
	if err == nil {
		err = c.follow(ctx, l, drain, h)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		return nil, cmp.Or(err, c.transmit(ctx, "stop"))
	}
	return h, nil
}

// follow reads the counters until the flows have ended and the counters have settled.
func (c *Client) follow(ctx context.Context, l load, drain time.Duration, h *history) error {
	var firstSent, lastChange time.Time
	stop := sync.OnceValue(func() error { return c.transmit(ctx, "stop") })
	for deadline := time.Now().Add(h.duration + drain + settleTimeout); time.Now().Before(deadline); {
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
		earlier := h.last()
		now, err := c.read(ctx, l.flows())
		if err != nil {
			return err
		}
		h.readings = append(h.readings, now)
		if now.sent == 0 { // the start takes effect later than its answer
			continue
		}
		if now.counters != earlier.counters {
			firstSent, lastChange = cmp.Or(firstSent, now.answered), now.answered
		}
		if now.sent > earlier.sent && !now.stopped && now.asked.Sub(firstSent) > h.duration+maxOverrun {
			if err := stop(); err != nil {
				return err
			}
		}

		allBack := l.pps > 0 && now.sent >= uint64(l.pps*l.seconds) && now.received >= now.sent && now.counters == earlier.counters
		if now.stopped && (allBack || now.asked.Sub(lastChange) > max(drain, counterLag)) {
			return nil
		}
	}
	return fmt.Errorf("a load of %v had not ended after %v; the generator has sent %d frames",
		h.duration, time.Since(h.started).Round(time.Second), h.last().sent)
}

func (l load) result(c counters, rate, asked float64) trafficgen.Result {
	r := trafficgen.Result{
		Status: trafficgen.OK, Engine: Engine, FrameSize: l.frames.FrameSize, Rate: rate,
		Sent: c.sent, Received: min(c.received, c.sent),
	}
	r.Lost, r.Duplicated = r.Sent-r.Received, c.received-r.Received
	switch {
	case r.Received == 0:
		r.Status, r.Reason = trafficgen.Invalid, fmt.Sprintf("nothing came back to the generator; likely causes: %s is not the MAC of the router's port, "+
			"the generator's port takes only frames to its own MAC, or the cables or VLANs lead elsewhere", l.frames.Gateway)
	case r.Duplicated > 0:
		r.Status, r.Reason = trafficgen.Invalid, fmt.Sprintf("%d frames came back of %d sent, and copies can hide a loss", c.received, c.sent)
	case short(rate, asked):
		r.Status, r.Reason = trafficgen.GeneratorLimited, fmt.Sprintf("the generator sent %.0f of the %.0f frames a second asked for", rate, asked)
	}
	return r
}
