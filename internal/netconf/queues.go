package netconf

import (
	"errors"
	"fmt"

	"github.com/safchain/ethtool"
	"golang.org/x/sys/unix"
)

// NoteQueues makes Undo put back the number of queues that a port has now. It
// is for a port about to be lent, whose borrower may change them and be killed.
func (e *Editor) NoteQueues(port string) error {
	return withEthtool(func(tool *ethtool.Ethtool) error {
		now, err := channels{Port: port}.current(tool)
		if errors.Is(err, unix.EOPNOTSUPP) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the queues of %s: %w", port, err)
		}
		return e.record(now)
	})
}
