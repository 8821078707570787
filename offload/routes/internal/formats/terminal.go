package formats

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
)

// What terminal programs put before each line of a log.
var timestamp = regexp.MustCompile(`^(?:\[[\w ./-]*\d\d:\d\d:\d\d[\w .,:+-]*\]|(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?:?(?: |\B|$)) ?`)

func withoutTimestamp(line []byte) []byte {
	if len(line) < len("00:00:00") || line[0] != '[' && line[4] != '-' && (line[2] != ':' || line[5] != ':') {
		return line
	}
	rest := line[len(timestamp.Find(line)):]
	if line[0] != '[' && len(rest) < len(line) && len(bytes.TrimSpace(rest)) > 0 && line[len(line)-len(rest)-1] != ' ' {
		return line // an IPv6 address such as 10:20:30::
	}
	return rest
}

// A terminalLog reads the output of one command at a time, without timestamps.
type terminalLog struct {
	r       *bufio.Reader
	unread  []byte
	midLine bool
	lines   int      // read so far
	next    *command // that ended the output
	err     error
}

func (t *terminalLog) Read(p []byte) (n int, err error) {
	for n < len(p) && (len(t.unread) > 0 || t.readLine()) {
		copied := copy(p[n:], t.unread)
		t.unread = t.unread[copied:]
		n += copied
	}
	switch {
	case n > 0:
		return n, nil
	case t.next != nil:
		return 0, io.EOF
	}
	return 0, t.err
}

func (t *terminalLog) readLine() bool {
	if t.next != nil || t.err != nil {
		return false
	}
	line, err := t.r.ReadSlice('\n')
	if !t.midLine {
		t.lines++
		line = withoutTimestamp(line)
		if t.next = parsePrompt(line); t.next != nil {
			line = nil
		}
	}
	if t.midLine = errors.Is(err, bufio.ErrBufferFull); !t.midLine {
		t.err = err
	}
	t.unread = line
	return true
}
