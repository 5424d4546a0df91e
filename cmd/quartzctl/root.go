package main

import (
	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
)

func newRoot(env *cli.Env) *cobra.Command {
	root := &cobra.Command{
		Use:   "quartzctl",
		Short: "Run, inspect and control a Quartzite cluster",
	}
	imports := &cobra.Command{Use: "import", Short: "Bring in a dump, or schedules from another system"}
	root.AddCommand(imports)
	return root
}
