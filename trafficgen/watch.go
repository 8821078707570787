package trafficgen

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen/internal/pace"
)

// A Change is a destination whose frames are about to take another next hop.
type Change struct {
	Addr netip.Addr
	From []MAC // where they may go until then; they may be lost too
	To   MAC
}

// A Watch says what to look out for while a router's table changes.
type Watch struct {
	Changes []Change // in the order in which they will be made

	// Rate is a ceiling on the frames a second. Every second one goes to a change.
	Rate  float64
	Limit time.Duration // of the sending
	CPUs  []int         // as in Plan

	// Clock gives the times of the sightings.
	Clock func() time.Duration
	// Started is called once frames are on their way.
	Started func()
	// Over, once all changes have been made, receives how long to wait for those
	// that have not shown yet.
	Over <-chan time.Duration
}

// A Sighting encloses the moment at which a change took effect.
type Sighting struct {
	Seen  bool
	After time.Duration // the last frame left that did not take the new next hop, or else the watch began
	By    time.Duration // the first that did was back
}

// Watched is what a Watch found.
type Watched struct {
	Steady    Result     // the probes to the Config's targets
	Changing  Result     // the frames to the changes; it has no latency
	Sightings []Sighting // one for each change
}

// ErrWatchTooLong says that a Watch reached its limit before it was over.
var ErrWatchTooLong = errors.New("the traffic reached its limit before the routes had all changed")

// WatchChanges probes the config's targets, and between the probes looks for the
// moment at which each change takes effect.
func WatchChanges(ctx context.Context, config Config, w Watch) (_ Watched, err error) {
	plan, err := Plan{Probes: 1, ProbeRate: w.Rate, CPUs: w.CPUs}.resolve(1)
	if err != nil {
		return Watched{}, err
	}
	steady, err := Open(config)
	if err != nil {
		return Watched{}, err
	}
	defer func() { err = errors.Join(err, steady.Close()) }()

	// A NIC may have room for one departure stamp, and that is the probes'.
	config.Targets, config.Timestamps = nil, Software
	for _, c := range w.Changes {
		config.Targets = append(config.Targets, Target{Addr: c.Addr})
	}
	changing, err := Open(config)
	if err != nil {
		return Watched{}, err
	}
	defer func() { err = errors.Join(err, changing.Close()) }()

	l := newLookout(changing, w)
	plan.Probes = int(min(plan.ProbeRate*w.Limit.Seconds()/2, 1<<22)) // only room for their stamps
	results, err := runTrials(plan, []*Generator{steady, changing}, func(trials []*trial) error {
		l.follow(trials[1].prober)
		return pace.Pinned(plan.CPUs[0], func() error { return w.run(ctx, plan, trials[0], l) })
	})
	if err != nil {
		return Watched{}, err
	}
	return Watched{Steady: results[0], Changing: results[1], Sightings: l.sightings}, nil
}

func (w Watch) run(ctx context.Context, plan Plan, steady *trial, l *lookout) error {
	start := pace.Now()
	beat := metronome{interval: time.Duration(float64(time.Second) / plan.ProbeRate), due: start}
	deadline, over := start+w.Limit, false
	for pace.Now() < deadline && steady.prober.sent < maxProbes && (!over || l.unseen > 0) {
		err := beat.send(ctx, steady.prober, false)
		if err == nil {
			err = l.send(ctx, &beat)
		}
		if steady.prober.sent == 1 {
			w.Started()
		}
		if isPortFailure(err) {
			steady.cutShort = err
			break
		} else if err != nil {
			return err
		}
		select {
		case grace := <-w.Over:
			deadline, over = min(deadline, pace.Now()+grace), true
		default:
		}
	}
	if !over && steady.cutShort == nil {
		return ErrWatchTooLong
	}
	steady.idleTime = beat.due - start
	// Frames to a withdrawn route may be gone for good, and are not waited for.
	err := drain(ctx, plan.Drain, steady.prober)
	l.prober.receive()
	return err
}
