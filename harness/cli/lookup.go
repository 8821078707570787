package cli

import "github.com/spf13/cobra"

func lookupCommand() *cobra.Command { return &cobra.Command{Use: "lookup"} }
