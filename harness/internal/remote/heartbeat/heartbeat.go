// Package heartbeat lets the reading end of a byte stream tell a writer that
// has nothing to say from one that can no longer be reached.
//
// On the wire each write is a 32-bit length and its bytes. A beat is a write of none.
package heartbeat

import (
	"encoding/binary"
	"fmt"
	"io"
	"sync"
	"time"
)

type writer struct {
	mu sync.Mutex
	io.WriteCloser
}

// NewWriter beats on w at every interval, until a write fails, as it does after Close.
func NewWriter(w io.WriteCloser, interval time.Duration) io.WriteCloser {
	beating := &writer{WriteCloser: w}
	go func() {
		for range time.Tick(interval) {
			if _, err := beating.Write(nil); err != nil {
				return
			}
		}
	}()
	return beating
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := binary.Write(w.WriteCloser, binary.BigEndian, uint32(len(p))); err != nil || len(p) == 0 {
		return 0, err
	}
	return w.WriteCloser.Write(p)
}

// NewReader returns what was given to the writer at the other end of r.
// It fails once r has been silent for the limit.
func NewReader(r io.Reader, limit time.Duration) io.Reader {
	data, sink := io.Pipe()
	silence := time.AfterFunc(limit, func() { sink.CloseWithError(fmt.Errorf("no heartbeat for %v", limit)) })
	go func() { sink.CloseWithError(unframe(sink, watched{r, silence, limit})) }()
	return data
}

func unframe(w io.Writer, r io.Reader) error {
	for {
		var length uint32
		if err := binary.Read(r, binary.BigEndian, &length); err != nil {
			return err
		}
		if _, err := io.CopyN(w, r, int64(length)); err != nil {
			return err
		}
	}
}

// watched runs its timer only during a read, so that a slow consumer is not
// taken for a silent writer.
type watched struct {
	r       io.Reader
	silence *time.Timer
	limit   time.Duration
}

func (w watched) Read(p []byte) (int, error) {
	w.silence.Reset(w.limit)
	defer w.silence.Stop()
	return w.r.Read(p)
}
