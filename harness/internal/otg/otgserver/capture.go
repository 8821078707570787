package main

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
	"golang.org/x/sys/unix"
)

// A capture writes the frames that reach a port as a pcap file.
type capture struct {
	file    bytes.Buffer
	stopped atomic.Bool
	thread  sync.WaitGroup
}

func startCapture(port *net.Interface) (*capture, error) {
	fd, err := open(port, unix.ETH_P_ALL<<8)
	if err != nil {
		return nil, err
	}
	c := &capture{}
	c.thread.Go(func() {
		defer unix.Close(fd)
		buf, w := make([]byte, 1<<14), pcapgo.NewWriter(&c.file)
		_ = w.WriteFileHeader(uint32(len(buf)), layers.LinkTypeEthernet) // into memory
		for start := time.Now(); time.Since(start) < longest; {
			if n, err := unix.Read(fd, buf); err == nil {
				_ = w.WritePacket(gopacket.CaptureInfo{Timestamp: time.Now(), CaptureLength: n, Length: n}, buf[:n])
			} else if c.stopped.Load() {
				return
			}
		}
	})
	return c, nil
}

// stop returns the file.
func (c *capture) stop() []byte {
	c.stopped.Store(true)
	c.thread.Wait()
	return c.file.Bytes()
}
