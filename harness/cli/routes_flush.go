package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/internal/rtnl"
)

func routesFlushCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "flush",
		Short:   "Remove the routes that fwdbench installed",
		Long:    fmt.Sprintf("Flush removes the routes and nexthop objects of protocol %d from the current\nnetwork namespace, and nothing else.", rtnl.Protocol),
		Example: "  ip netns exec router fwdbench routes flush",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			conn, err := rtnl.Dial()
			if err != nil {
				return err
			}
			defer conn.Close()
			removed, err := conn.Flush(cmd.Context())
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), map[string]int{"removed": removed})
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "removed %d routes\n", removed)
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
