package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/harness/internal/guest"
)

func vmCommand() *cobra.Command {
	return group("vm", "Manage guest images", vmPrepareCommand())
}

func vmPrepareCommand() *cobra.Command {
	var (
		opts   guest.Options
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "prepare",
		Short: "Build a guest image from Debian's kernel packages",
		Long: `Prepare downloads a Debian kernel, builds the rocker and netdevsim drivers and
the lookup module for it, and caches the result. A run that needs a guest does
the same by itself; once cached, neither needs the network.

It needs no root and installs nothing. The cache is $FWDBENCH_CACHE, or else
~/.cache/fwdbench.`,
		Example: `  fwdbench vm prepare
  fwdbench vm prepare --kernel 6.12 --refresh`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts.Progress = func(step string) { fmt.Fprintln(cmd.ErrOrStderr(), step) }
			img, err := guest.Prepare(cmd.Context(), opts)
			switch {
			case errors.As(err, new(*guest.UnavailableError)):
				return inputError{err}
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd.OutOrStdout(), img)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Linux %s is ready in %s\n", img.Release, img.Dir)
			return err
		},
	}
	cmd.Flags().StringVar(&opts.Kernel, "kernel", "", "kernel `series`, such as 6.12 (default: that of Debian's linux-image-amd64)")
	cmd.Flags().BoolVar(&opts.Refresh, "refresh", false, "look for a newer build than the cached one")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
