package guest

import (
	"fmt"
	"strings"
	"sync"
)

const (
	consoleBytes = 256 << 10
	// quotedLines is enough to reach past a kernel panic to what caused it.
	quotedLines = 80
)

// console keeps the end of what is written to it.
type console struct {
	mu   sync.Mutex
	tail []byte
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tail = append(c.tail, p...)
	c.tail = c.tail[max(0, len(c.tail)-consoleBytes):]
	return len(p), nil
}

func (c *console) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.ReplaceAll(string(c.tail), "\r", "")
}

// quote adds the console's last lines to err.
func (c *console) quote(err error) error {
	tail := lastLines(c.String(), quotedLines)
	if tail == "" {
		return fmt.Errorf("%w; the console is empty", err)
	}
	return fmt.Errorf("%w; the console ends:\n\t%s", err, strings.ReplaceAll(tail, "\n", "\n\t"))
}
