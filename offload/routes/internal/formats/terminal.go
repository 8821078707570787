package formats

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
)

// What terminal programs and ts put before each line of a log.
var timestamp = regexp.MustCompile(`^(?:\[[\w ./-]*\d\d:\d\d:\d\d[\w .,:+-]*\]|` +
	`(?:[\d./-]{10}[ T]|(?:[A-Z][a-z]{2} ){1,2}[ \d]\d )?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?:?(?: |\B|$)) ?`)

// What a router logs to its terminal starts with the time, and then names its source: "%BGP-5-ADJCHANGE:", "mx1 rpd[90]:" or "<RMT>".
var logMessage = regexp.MustCompile(`^\s*(?:\d+: |\w+/\S+:)?[*.]?(?:[A-Z][a-z]{2} +\d+ (?:\d{4} )?|[\d/-]{10}[ T])?\d\d:\d\d:\d\d(?:[.+-][\d.:+-]+|Z)?:? +` +
	`(?:[^\s/]+ ){0,2}(?:%+\w|[A-Z]{2,}\w*:|<[A-Z]+>|\S+\[\d+\]:|kernel:)`)

// isLogMessage spares most rows of a list the pattern.
func isLogMessage(line string) bool {
	return strings.Contains(line, ":") && strings.Contains(line, " ") && logMessage.MatchString(line)
}

func withoutTimestamp(line []byte) []byte {
	timeAt := func(date string) bool {
		at := len(date)
		return len(line) >= at+len("00:00:00") && line[at+2] == ':' && line[at+5] == ':'
	}
	if !bytes.HasPrefix(line, []byte("[")) && !timeAt("") && !timeAt("Jan 02 ") && !timeAt("2006-01-02 ") {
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
	prompts prompts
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
		line, t.next = t.prompts.read(line)
	}
	if t.midLine = errors.Is(err, bufio.ErrBufferFull); !t.midLine {
		t.err = err
	}
	t.unread = line
	return true
}
