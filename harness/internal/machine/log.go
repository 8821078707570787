package machine

import (
	"errors"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/internal/mitigation"
)

// bootLog returns what the kernel said of its parameters and mitigations, or
// else why that is not to be had.
func bootLog() (messages []string, whyNot string) {
	text, err := readKernelLog()
	switch {
	case errors.Is(err, unix.EPERM):
		return nil, "reading the kernel's log needs root"
	case err != nil:
		return nil, "reading the kernel's log: " + err.Error()
	}
	if messages = mitigation.Excerpt(logMessages(text)); messages == nil {
		return nil, "the kernel's log no longer reaches back to the boot"
	}
	return messages, ""
}

func readKernelLog() (string, error) {
	size, err := unix.Klogctl(unix.SYSLOG_ACTION_SIZE_BUFFER, nil)
	if err != nil {
		return "", err
	}
	// Levels and timestamps come on top of that size, and what does not fit is
	// cut from the beginning.
	text := make([]byte, 2*size)
	n, err := unix.Klogctl(unix.SYSLOG_ACTION_READ_ALL, text)
	if err != nil {
		return "", err
	}
	return string(text[:n]), nil
}

// logPrefix is the level, then perhaps the time and the caller.
var logPrefix = regexp.MustCompile(`^<\d+>(?:(?:\[[ \d.TC]+\])+ )?`)

func logMessages(text string) []string {
	var messages []string
	for line := range strings.Lines(text) {
		messages = append(messages, strings.TrimSuffix(line[len(logPrefix.FindString(line)):], "\n"))
	}
	return messages
}
