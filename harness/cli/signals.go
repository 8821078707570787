package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/internal/interrupt"
)

// interruptible makes Ctrl-C end at once a command that has nothing to undo.
func interruptible(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, err := interrupt.Wait(cmd.Context(), func() (any, error) { return nil, run(cmd, args) })
		return plainInterrupt(err)
	}
	return cmd
}

// survivesClosedPipes makes a write to a closed stdout or stderr fail, where it
// would kill a command that has work to finish or changes to undo.
func survivesClosedPipes(cmd *cobra.Command) *cobra.Command {
	cmd.PreRun = func(*cobra.Command, []string) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // children would inherit signal.Ignore
	}
	return cmd
}
