package cli

import "github.com/spf13/cobra"

func devicesCommand() *cobra.Command { return &cobra.Command{Use: "devices"} }
