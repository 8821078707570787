package xdp

import (
	"sync/atomic"

	"github.com/fwdbench/fwdbench/trafficgen/internal/frame"
)

// AttachSink has a port's driver run the sink. Many reset the link to do so.
func (t *Tester) AttachSink(index int) error { return t.attach("count_frame", index) }

// Logs returns a log for each receive queue, of the load stream with that number.
func (t *Tester) Logs(stream int) []Log { return t.readers[stream-1] }

// A Log lists the frames of one stream that came back intact and by the right next
// hop, in the order in which one queue received them. It belongs to one thread.
type Log struct {
	entries []uint64
	next    int
}

// An Entry is one frame in a Log.
type Entry uint64

const ttlUnchanged = 2 * frame.MaxFrames

// Run returns the run that the frame belongs to.
func (e Entry) Run() frame.Run { return frame.Run(e >> 48) }

// Seq returns the frame's sequence number.
func (e Entry) Seq() uint64 { return uint64(e % frame.MaxFrames) }

// TTLUnchanged reports whether the frame came back with the TTL that it left with.
func (e Entry) TTLUnchanged() bool { return e&ttlUnchanged != 0 }

// Next takes the oldest entry, and reports whether there was one.
func (l *Log) Next() (Entry, bool) {
	slot := &l.entries[l.next]
	entry := atomic.LoadUint64(slot)
	if entry == 0 {
		return 0, false
	}
	*slot = 0 // the sink may see this late, and then passes a frame that it had room for
	if l.next++; l.next == len(l.entries) {
		l.next = 0
	}
	return Entry(entry), true
}

// Stamps returns the times at which a probe left the source and first reached the
// sink, in nanoseconds. They are zero once some thousand later probes have left.
func (t *Tester) Stamps(probes *frame.Stream, seq uint64) (left, arrived int64) {
	id := probes.ID(seq)
	if s := &t.stamps[id%uint64(len(t.stamps))]; s.Id == id {
		return int64(s.Left), int64(s.Arrived)
	}
	return 0, 0
}
