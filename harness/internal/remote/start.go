package remote

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
)

//go:embed start.sh
var script string

// scriptMark sets what the script says apart from the chatter of a login shell.
const scriptMark = "fwdbench-start: "

var errHungUp = errors.New("the connection ended before the agent had started")

// startAgent holds the dialogue with start.sh. Each side waits for the other,
// so no program over there reads ahead into what is meant for the next.
func startAgent(w io.Writer, r *bufio.Reader) error {
	// When a write fails, what there is to read says why.
	_, _ = strings.NewReplacer("@NAME@", agent.Name, "@FLAG@", agent.SSHFlag).WriteString(w, script)
	platform, err := await(r, scriptMark+"platform ")
	if err != nil {
		return err
	}
	binary, err := binaryFor(platform)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(w, "%d\n%s", len(binary.content), binary.content)

	_, err = await(r, agent.SSHGreeting)
	if errors.Is(err, errHungUp) && binary.dynamic {
		return fmt.Errorf("%w, probably because it is dynamically linked; build it with:\n  %s", err, binary.buildCommand())
	}
	return err
}

// await skips to the mark, and returns the rest of its line.
func await(r *bufio.Reader, mark string) (string, error) {
	for {
		line, err := r.ReadString('\n')
		if err != nil {
			return "", errHungUp
		}
		if _, rest, ok := strings.Cut(line, mark); ok {
			return strings.TrimSpace(rest), nil
		}
		if _, reason, ok := strings.Cut(line, scriptMark+"error "); ok {
			return "", errors.New(strings.TrimSpace(reason))
		}
	}
}
