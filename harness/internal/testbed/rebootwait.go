package testbed

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/kexec"
)

const (
	// rebootTimeout lets a server panic, and come back through its firmware.
	rebootTimeout = 15 * time.Minute
	redialPause   = 2 * time.Second
	reportEvery   = time.Minute
)

// reach connects to the host and reads its boot. It first waits out a reboot,
// even one that an interrupted call began.
func (r *rebooter) reach(ctx context.Context) (*Host, kexec.Boot, error) {
	if r.leaving == "" {
		return r.connect(ctx)
	}
	waiting, cancel := context.WithTimeout(ctx, rebootTimeout)
	defer cancel()
	report := time.Tick(reportEvery)
	var latest error
	for waiting.Err() == nil {
		h, boot, err := r.connect(waiting)
		if err == nil {
			r.leaving = ""
			return h, boot, nil
		}
		if latest == nil || waiting.Err() == nil {
			latest = err
		}
		select {
		case <-waiting.Done():
		case <-time.After(redialPause):
		case <-report: // it may be up, and refusing us
			r.progress(fmt.Sprintf("still waiting for %s: %v", r.device.Host, latest))
		}
	}
	if ctx.Err() != nil {
		return nil, kexec.Boot{}, ctx.Err()
	}
	r.leaving = ""
	return nil, kexec.Boot{}, fmt.Errorf("%s was not back %v after its kexec; a reset returns it to its own kernel: %w",
		r.device.Host, rebootTimeout, latest)
}

func (r *rebooter) connect(ctx context.Context) (*Host, kexec.Boot, error) {
	h, err := Connect(ctx, r.device.Host)
	if err != nil {
		return nil, kexec.Boot{}, err
	}
	boot, err := h.Boot(ctx)
	if err == nil && boot.ID == r.leaving {
		err = errors.New("it has not gone down")
	}
	if err != nil {
		return nil, boot, errors.Join(h.blame(err), h.abandon())
	}
	r.borrowed = boot.Borrowed()
	return h, boot, nil
}
