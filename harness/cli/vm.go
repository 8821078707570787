package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/internal/guest"
	"github.com/fwdbench/fwdbench/kmod"
)

func vmCommand() *cobra.Command {
	return group("vm", "Manage guest images", vmPrepareCommand(), vmConfigCommand())
}

func vmConfigCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "config",
		Short: "Print the kernel options that a guest needs",
		Example: `  make tinyconfig && fwdbench vm config >> .config && make olddefconfig && make
  fwdbench vm prepare --kernel .`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprint(cmd.OutOrStdout(), guest.KernelConfig)
			return err
		},
	}
}

func vmPrepareCommand() *cobra.Command {
	var opts guest.Options
	cmd := &cobra.Command{
		Use:   "prepare",
		Short: "Build a guest image from a Debian kernel or your own",
		Long: `Prepare downloads a Debian kernel, builds the rocker and netdevsim drivers and
the lookup module for it, and caches the result. A run that needs a guest does
the same by itself; once cached, neither needs the network. The kernel may also
be an image or a build tree of your own: see "fwdbench vm config".

It needs no root and installs nothing. The cache is $FWDBENCH_CACHE, or else
~/.cache/fwdbench.`,
		Example: `  fwdbench vm prepare
  fwdbench vm prepare --kernel 7.3 --refresh
  fwdbench vm prepare --kernel ~/src/net-next`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts.Progress = func(step string) { fmt.Fprintln(cmd.ErrOrStderr(), step) }
			img, err := guest.Prepare(cmd.Context(), kmod.Source(), opts)
			if err != nil {
				return err
			}
			return show(cmd, img, func(w io.Writer) error {
				for _, name := range slices.Sorted(maps.Keys(img.Lacks)) {
					fmt.Fprintf(cmd.ErrOrStderr(), "the kernel has no %s: %s\n", name, img.Lacks[name])
				}
				_, err := fmt.Fprintf(w, "Linux %s is ready in %s\n", img.Release, img.Dir)
				return err
			})
		},
	}
	cmd.Flags().StringVar(&opts.Kernel, "kernel", "", "a Debian `series` from 5.10 on, or the path of an image or a build tree (default: the series of this Debian release)")
	cmd.Flags().BoolVar(&opts.Refresh, "refresh", false, "look for a newer build than the cached one")
	return withJSON(cmd)
}
