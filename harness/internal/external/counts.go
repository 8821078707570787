package external

import "context"

// checkByCounts serves a source that cannot capture, and so sees no MAC. That the
// router heeds the TTL shows in its dropping frames that have run out.
func (r *Router) checkByCounts(ctx context.Context) error {
	if frames, err := r.send(ctx, r.few, ttl, 0); err != nil {
		return err
	} else if frames.Received == 0 {
		return r.silent()
	}
	if frames, err := r.send(ctx, r.few, 1, 0); err != nil {
		return err
	} else if frames.Received > 0 {
		return notARouter("frames sent with a TTL of 1 came back")
	}
	if frames, err := r.send(ctx, r.uncovered, ttl, 0); err != nil {
		return err
	} else if frames.Received > 0 {
		return otherTable("it forwarded %d of %d frames to addresses that no route covers; %s", frames.Received, frames.Sent, removeOtherRoutes)
	}
	return r.countEach(ctx)
}

// countEach takes a loss for missing routes if it is the same every time.
func (r *Router) countEach(ctx context.Context) error {
	const tries = 3
	var sent, lost uint64
	for try := range tries {
		frames, err := r.send(ctx, r.covered, ttl, 0)
		switch {
		case err != nil:
			return err
		case frames.Sent < uint64(len(r.covered)): // some went untried
			return ErrRandomLoss
		case frames.Received == frames.Sent:
			return nil
		case try > 0 && frames.Sent-frames.Received != lost:
			return ErrRandomLoss
		}
		sent, lost = frames.Sent, frames.Sent-frames.Received
	}
	return otherTable("in each of %d tries it lost %d of %d frames to addresses that the table covers", tries, lost, sent)
}
