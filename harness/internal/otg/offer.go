package otg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

// Engine names the source of a Result that comes from here. Of such frames
// nothing is known but how many came back.
const Engine trafficgen.Engine = "otg"

const (
	pollInterval = 50 * time.Millisecond
	// counterLag outlasts a generator that refreshes its counters once a second.
	counterLag = 1100 * time.Millisecond
	// overtime is how long a generator may take beyond twice the duration.
	overtime      = 30 * time.Second
	rateTolerance = 0.01
)

// Offer sends one load, and counts what comes back. Of frames it heeds TX and RX,
// which are port locations, Gateway, Targets, FrameSize, VLAN and Flows; of plan,
// Rate, Duration and Drain. The result has no latency: the API gives a minimum,
// a mean and a maximum, from which no quantile follows.
func (c *Client) Offer(ctx context.Context, frames trafficgen.Config, plan trafficgen.Plan) (trafficgen.Result, error) {
	if len(frames.Targets) == 0 || plan.Duration <= 0 {
		return trafficgen.Result{}, errors.New("a load needs destinations and a duration")
	}
	frames.RX = cmp.Or(frames.RX, frames.TX)
	if err := c.order(ctx, "/config", configuration(frames, plan)); err != nil {
		return trafficgen.Result{}, err
	}
	err := c.transmit(ctx, "start")
	var t tally
	if err == nil {
		t, err = c.follow(ctx, plan)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		return trafficgen.Result{}, cmp.Or(err, c.transmit(ctx, "stop"))
	}
	return t.result(frames, plan), nil
}

func (c *Client) transmit(ctx context.Context, state string) error {
	return c.order(ctx, "/control/state", choice("traffic", choice("flow_transmit", object{"state": state})))
}

// A tally is the flow's counters, and what their growth has shown.
type tally struct {
	counters
	sendingTook time.Duration // at least
}

type counters struct {
	stopped        bool
	sent, received uint64
}

// follow reads the counters until the flow has ended and they have settled.
func (c *Client) follow(ctx context.Context, plan trafficgen.Plan) (t tally, err error) {
	start := time.Now()
	var firstSent, lastAsked, lastChange time.Time
	var sendingTill time.Duration // from firstSent; holds only if more frames follow
	for deadline := start.Add(2*plan.Duration + plan.Drain + overtime); time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return t, ctx.Err()
		case <-time.After(pollInterval):
		}
		asked, earlier := time.Now(), t.counters
		if t.counters, err = c.counters(ctx); err != nil {
			return t, err
		}
		if t.counters != earlier {
			lastChange = time.Now()
		}
		switch {
		case t.sent == 0:
			continue // the start takes effect later than its answer
		case firstSent.IsZero():
			firstSent = time.Now()
		case t.sent > earlier.sent:
			// Counters may lag, so only a count that was later overtaken proves that
			// the flow was still running when it appeared.
			t.sendingTook, sendingTill = sendingTill, lastAsked.Sub(firstSent)
		}
		lastAsked = asked

		complete := t.received >= t.sent && plan.Rate > 0 && t.keptRate(plan) && t.counters == earlier
		if t.stopped && (complete || asked.Sub(lastChange) > max(plan.Drain, counterLag)) {
			return t, nil
		}
	}
	return t, fmt.Errorf("a load of %v had not ended after %v; the generator has sent %d frames",
		plan.Duration, time.Since(start).Round(time.Second), t.sent)
}

func (c *Client) counters(ctx context.Context) (counters, error) {
	var answer struct {
		Flows []struct {
			Name, Transmit string
			Sent           json.Number `json:"frames_tx"` // in quotes or not
			Received       json.Number `json:"frames_rx"`
		} `json:"flow_metrics"`
	}
	if err := c.post(ctx, "/monitor/metrics", choice("flow", object{"flow_names": []string{flowName}}), &answer); err != nil {
		return counters{}, err
	}
	if len(answer.Flows) != 1 || answer.Flows[0].Name != flowName {
		return counters{}, errors.New("the generator has no counters for our flow; is someone else using it?")
	}
	flow := answer.Flows[0]
	sent, sentErr := strconv.ParseUint(cmp.Or(flow.Sent.String(), "0"), 10, 64)
	received, receivedErr := strconv.ParseUint(cmp.Or(flow.Received.String(), "0"), 10, 64)
	if err := cmp.Or(sentErr, receivedErr); err != nil {
		return counters{}, fmt.Errorf("reading the generator's counters: %w", err)
	}
	return counters{flow.Transmit == "stopped", sent, received}, nil
}

// rate allows for both ways of falling short: too few frames, or too long a time.
func (t tally) rate(plan trafficgen.Plan) float64 {
	return float64(t.sent) / max(plan.Duration, t.sendingTook).Seconds()
}

func (t tally) keptRate(plan trafficgen.Plan) bool {
	return t.rate(plan) >= plan.Rate*(1-rateTolerance)
}

func (t tally) result(frames trafficgen.Config, plan trafficgen.Plan) trafficgen.Result {
	r := trafficgen.Result{
		Status: trafficgen.OK, Engine: Engine, FrameSize: frames.FrameSize, Rate: t.rate(plan),
		Sent: t.sent, Received: min(t.received, t.sent),
	}
	r.Lost, r.Duplicated = r.Sent-r.Received, t.received-r.Received
	switch {
	case r.Received == 0:
		r.Status, r.Reason = trafficgen.Invalid, fmt.Sprintf("nothing came back to %s; likely causes: %s is not the MAC of the router's port, "+
			"the generator's port takes only frames to its own MAC, or the cables or VLANs lead elsewhere", frames.RX, frames.Gateway)
	case r.Duplicated > 0:
		r.Status, r.Reason = trafficgen.Invalid, fmt.Sprintf("%d frames came back of %d sent, and copies can hide a loss", t.received, t.sent)
	case !t.keptRate(plan):
		r.Status, r.Reason = trafficgen.GeneratorLimited, fmt.Sprintf("the generator sent %.0f of the %.0f frames a second asked for", r.Rate, plan.Rate)
	}
	return r
}
