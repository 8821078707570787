// Package capture keeps the first frames of a run and writes them as a pcap file.
package capture

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
)

const (
	macsLen = 12
	vlanLen = 4
)

// A Sample holds frames of one direction, in memory that was set aside beforehand.
// The zero value is full.
type Sample struct {
	records []record
	arena   []byte
}

type record struct {
	time   int64
	bytes  []byte
	length int
}

// NewSample returns a sample with room for that many frames of up to maxLen bytes.
func NewSample(frames, maxLen int) Sample {
	return Sample{records: make([]record, 0, frames), arena: make([]byte, 0, frames*(maxLen+vlanLen))}
}

// Full reports whether the sample wants no more frames.
func (s *Sample) Full() bool { return len(s.records) == cap(s.records) }

// Add copies a frame, which had the given length before it was cut off. A VLAN
// other than zero is put back into it as a tag.
func (s *Sample) Add(unixNano int64, frame []byte, length int, vlan uint16) {
	start := len(s.arena)
	if vlan != 0 {
		s.arena = append(s.arena, frame[:macsLen]...)
		s.arena = binary.BigEndian.AppendUint32(s.arena, uint32(layers.EthernetTypeDot1Q)<<16|uint32(vlan))
		frame, length = frame[macsLen:], length+vlanLen
	}
	s.arena = append(s.arena, frame...)
	s.records = append(s.records, record{unixNano, s.arena[start:], length})
}

// Pcap returns a file with the earliest frames that were sent and the earliest
// that were received, up to limit of each, in order of time.
func Pcap(limit int, sent, received []*Sample) ([]byte, error) {
	records := slices.Concat(earliest(limit, sent), earliest(limit, received))
	slices.SortStableFunc(records, byTime)

	var file bytes.Buffer
	w := pcapgo.NewWriterNanos(&file)
	if err := w.WriteFileHeader(1<<16, layers.LinkTypeEthernet); err != nil {
		return nil, err
	}
	for _, r := range records {
		info := gopacket.CaptureInfo{Timestamp: time.Unix(0, r.time), CaptureLength: len(r.bytes), Length: r.length}
		if err := w.WritePacket(info, r.bytes); err != nil {
			return nil, err
		}
	}
	return file.Bytes(), nil
}

func earliest(limit int, samples []*Sample) []record {
	var all []record
	for _, s := range samples {
		all = append(all, s.records...)
	}
	slices.SortStableFunc(all, byTime)
	return all[:min(limit, len(all))]
}

func byTime(a, b record) int { return cmp.Compare(a.time, b.time) }
