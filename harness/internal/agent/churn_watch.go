package agent

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

// A WatchRequest is a trafficgen.Watch, as far as it can travel.
type WatchRequest struct {
	Frames  trafficgen.Config
	Changes []trafficgen.Change
	Rate    float64
	Limit   time.Duration
	CPUs    []int
}

// A watch sends between two calls, while the controller talks to the router.
type watch struct {
	over    chan time.Duration
	ended   chan struct{}
	watched trafficgen.Watched
	err     error
}

// currentWatch is the one of this process, which is one agent.
var currentWatch atomic.Pointer[watch]

// StartWatch returns once frames are on their way. Until EndWatch, the agent takes
// no call that changes anything.
func (c *Client) StartWatch(ctx context.Context, r WatchRequest) error {
	return order(ctx, c, "StartWatch", r)
}

func (s *service) StartWatch(r WatchRequest, _ *None) error {
	w, started := &watch{over: make(chan time.Duration, 1), ended: make(chan struct{})}, make(chan struct{})
	go func() {
		defer close(w.ended)
		w.err = s.do(func() (err error) {
			w.watched, err = trafficgen.WatchChanges(s.ctx, r.Frames, trafficgen.Watch{
				Changes: r.Changes, Rate: r.Rate, Limit: r.Limit, CPUs: r.CPUs,
				Clock: rawClock, Started: sync.OnceFunc(func() { close(started) }), Over: w.over,
			})
			return err
		})
	}()
	select {
	case <-started:
	case <-w.ended:
		if w.err != nil {
			return w.err
		}
	}
	currentWatch.Store(w)
	return nil
}

// EndWatch waits up to grace for the changes that have not shown yet. The times
// of the sightings are by the agent's Clock.
func (c *Client) EndWatch(ctx context.Context, grace time.Duration) (trafficgen.Watched, error) {
	ctx, cancel := context.WithTimeout(ctx, patience+grace)
	defer cancel()
	return call[trafficgen.Watched](ctx, c, "EndWatch", grace)
}

func (s *service) EndWatch(grace time.Duration, watched *trafficgen.Watched) error {
	w := currentWatch.Swap(nil)
	if w == nil {
		return errors.New("no watch was started")
	}
	w.over <- grace
	<-w.ended
	*watched = w.watched
	return w.err
}
