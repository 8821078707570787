package trafficgen

import (
	"context"
	"math"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen/internal/pace"
)

const (
	// sendBatch is the most frames in one system call.
	sendBatch = 128
	// A frame is late when it is handed to the kernel this long after its time.
	punctuality = time.Microsecond
	// A sender that is this far behind has stalled, and catches up in a burst.
	stallTime = 100 * time.Microsecond
	// rateTolerance is the share of its rate that a sender may miss.
	rateTolerance = 0.01
	// Some drivers report the last frames as gone only when more follow.
	flushPatience = 100 * time.Millisecond
)

// A sender fills one queue's slots of a load, and between them receives.
// Its times count from the start of the run.
type sender struct {
	account
	engine   engine
	probes   *probeSlotter // nil on all queues but the first
	schedule pace.Schedule
	slots    uint64
	deadline time.Duration
	maxLag   time.Duration // zero if it makes up for any
	gaps     time.Duration // by which the schedule has been put off

	start time.Duration // by pace.Now
	slot  uint64        // the next to fill

	steadySlot  uint64        // the first after the ramp
	steadySince time.Duration // when that one was filled
	lastSend    time.Duration
	end         time.Duration

	late     uint64
	bunched  uint64
	stall    time.Duration
	unsent   int   // frames that count as sent, and that the port still held at the end
	cutShort error // why the port let the sending end early
}

func newSender(a account, e engine, plan Plan, number, senders int) *sender {
	s := &sender{
		account:  a,
		engine:   e,
		schedule: pace.Schedule{Rate: plan.Rate, Ramp: plan.Ramp, Sender: number, Senders: senders},
		deadline: math.MaxInt64,
	}
	frames, _ := plan.frames()
	s.slots = s.schedule.Share(frames)
	s.steadySlot = s.schedule.Share(plan.rampFrames())
	if plan.Steady && plan.Rate != 0 {
		s.maxLag = MaxLag(plan.Rate)
	}
	if plan.Duration != 0 {
		s.deadline = plan.Ramp + plan.Duration
		if plan.Rate != 0 {
			s.deadline += time.Duration(rateTolerance * float64(plan.Duration))
		}
	}
	return s
}

func (s *sender) now() time.Duration { return pace.Now() - s.start }

func (s *sender) run(ctx context.Context, start, drainTime time.Duration) error {
	s.start = start
	err := s.fillSlots(ctx)
	if err == nil {
		err = s.flush()
	}
	if isPortFailure(err) {
		s.cutShort = err
	} else if err != nil {
		return err
	}
	return drain(ctx, drainTime, s)
}

// fillSlots is the send loop. It allocates nothing.
func (s *sender) fillSlots(ctx context.Context) error {
	defer func() { s.end = s.now() }()
	due := s.schedule.At(0)
	firstDue := due // before any gap put the slot off
	for s.slot < s.slots {
		if err := ctx.Err(); err != nil {
			return err
		}
		now := s.now()
		if now > s.deadline {
			return nil
		}
		if s.maxLag != 0 && now-due > s.maxLag {
			s.gaps, due = s.gaps+now-due-s.maxLag, now-s.maxLag
		}
		if now < due {
			if !s.receive() {
				pace.Doze(due - now)
			}
			continue
		}

		n, err := s.send(due, now)
		s.receive()
		if n > 0 {
			s.advance(n, due, now)
			due = s.schedule.At(s.slot) + s.gaps
			firstDue = due
		} else if err == nil && now-max(s.lastSend, firstDue) > patience {
			err = errStuck
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// send fills slots that are due, with one probe or a batch of load, and returns how many.
func (s *sender) send(due, now time.Duration) (uint64, error) {
	end := min(max(s.schedule.Before(now-s.gaps+1), s.slot+1), s.slot+sendBatch, s.slots)
	if s.slot < s.steadySlot {
		end = min(end, s.steadySlot)
	}
	if s.probes != nil {
		if end = s.probes.loadUntil(s.slot, end, now); end == s.slot {
			return s.probes.fill(now, s.maxLag != 0 && now-due > stallTime)
		}
	}
	n, err := s.engine.Send(s.stream, s.sent, int(end-s.slot))
	s.markSent(n, s.start+now)
	return uint64(n), err
}

// advance moves past n slots, the first of them due at due, that were filled at now.
func (s *sender) advance(n uint64, due, now time.Duration) {
	if s.slot == s.steadySlot {
		s.steadySince = now
	}
	if behind := now - due; behind > punctuality && s.schedule.Rate != 0 {
		s.late += min(n, growth(s.slot, s.schedule.Before(now-s.gaps-punctuality)))
		s.stall = max(s.stall, behind)
		if behind > stallTime {
			s.bunched += n
		}
	}
	s.slot += n
	s.lastSend = now
}

// flush waits for the port to send what it has accepted, which belongs to the time taken.
func (s *sender) flush() error {
	s.unsent = math.MaxInt
	for s.unsent > 0 && s.now()-s.end < flushPatience {
		unsent, err := s.engine.Flush()
		if unsent < s.unsent {
			s.unsent, s.end = unsent, s.now()
		}
		if err != nil {
			return err
		}
		s.receive()
	}
	return nil
}

// rate returns the slots filled a second, after the ramp if it got that far.
func (s *sender) rate() float64 {
	slots, since := s.slot, time.Duration(0)
	if s.slot > s.steadySlot {
		slots, since = s.slot-s.steadySlot, s.steadySince
	}
	if slots == 0 {
		return 0
	}
	// The last slot lasts until the next would have been due.
	lastSlot := s.schedule.At(s.slot) - s.schedule.At(s.slot-1)
	return float64(slots) / (max(s.end, s.lastSend+lastSlot) - since).Seconds()
}

func (s *sender) receive() bool {
	busy := s.account.receive()
	return s.probes != nil && s.probes.receive() || busy
}

func (s *sender) allBack() bool {
	return s.account.allBack() && (s.probes == nil || s.probes.allBack())
}
