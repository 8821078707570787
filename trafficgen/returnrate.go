package trafficgen

import (
	"context"
	"errors"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen/internal/pace"
	"github.com/fwdbench/fwdbench/trafficgen/internal/xdp"
)

// A returnCount is how many frames came back in some time.
type returnCount struct {
	frames uint64
	time   time.Duration
}

func (c returnCount) since(earlier returnCount) returnCount {
	return returnCount{c.frames - earlier.frames, c.time - earlier.time}
}

func (c returnCount) rate() float64 {
	if c.time == 0 {
		return 0
	}
	return float64(c.frames) / c.time.Seconds()
}

// countReturns counts from the start of the run. It first takes in all that is waiting.
func (s *loadSender) countReturns() returnCount {
	const batches = 1024 // more than any ring holds
	now := s.now()
	for i := 0; i < batches && s.tracker.receiveSome() >= receiveBatch; i++ {
		now = s.now()
	}
	c := returnCount{s.intact.Received, now}
	if s.probes != nil {
		c.frames += s.probes.intact.Received
	}
	return c
}

var errWindowBroken = errors.New("the router lost, copied or changed frames, and a closed loop needs each one back")

// keepWindowFull is the send loop of a closed loop. The sink does the sending, and stops
// if this thread is too late in reading its log. The loop then starts again, and the
// time since the last reading does not count.
func (t *trial) keepWindowFull(ctx context.Context, s *loadSender) error {
	s.unread = xdp.LogEntries + xdp.Window
	defer func() { s.end, s.slot = s.now(), s.sent }()
	for s.now() < s.deadline && s.sent < s.slots {
		if err := t.g.programs.Refill(t.g.tx.Index); err != nil {
			return err
		}
		n, err := s.engine.Send(s.stream, s.next, xdp.Window)
		if s.markSent(n, s.start+s.now()); err == nil {
			s.countWhileFull(ctx)
		}
		if err := errors.Join(err, t.g.programs.Refill(0), drain(ctx, portTimeout, s)); err != nil {
			return err
		}
		if s.intact.Received != s.sent || s.intact.Duplicated > 0 {
			s.cutShort = errWindowBroken
			break
		}
	}
	return nil
}

func (s *loadSender) countWhileFull(ctx context.Context) {
	var last returnCount
	for first := s.intact.Received; ctx.Err() == nil; pace.Sleep(pollInterval) {
		now := s.countReturns()
		if s.sent-now.frames < xdp.Window || s.intact.Duplicated > 0 {
			return
		}
		if last.frames > first && last.time >= s.leadInEnds {
			step := now.since(last)
			s.returned.frames, s.returned.time = s.returned.frames+step.frames, s.returned.time+step.time
		}
		if last = now; now.time > s.deadline || s.sent >= s.slots {
			return
		}
	}
}
