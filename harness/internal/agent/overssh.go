package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/remote/heartbeat"
)

const (
	// SSHFlag tells an agent that it is a copy, alone in a directory made for it,
	// and that its requests come with a heartbeat.
	SSHFlag = "--over-ssh"
	// SSHGreeting is the line with which such an agent begins its output.
	SSHGreeting = Name + " is ready"
)

// silenceLimit ends an agent that is cut off, perhaps by its own routes. Left to
// itself, sshd may take hours to notice.
const silenceLimit = 90 * time.Second

func overSSH() bool { return slices.Contains(os.Args[1:], SSHFlag) }

func serveOverSSH(ctx context.Context) error {
	// Removed now, the copy is not left behind however this process or its host ends.
	if err := errors.Join(os.Remove(os.Args[0]), os.Remove(filepath.Dir(os.Args[0]))); err != nil {
		return err
	}
	if _, err := fmt.Println(SSHGreeting); err != nil {
		return err
	}
	return serve(ctx, heartbeat.NewReader(os.Stdin, silenceLimit), os.Stdout)
}
