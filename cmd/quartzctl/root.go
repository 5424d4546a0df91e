package main

import (
	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/importer"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/operate"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/serve"
)

func newRoot(env *cli.Env) *cobra.Command {
	root := &cobra.Command{
		Use:   "quartzctl",
		Short: "Run, inspect and control a Quartzite cluster",
		Long: `Run, inspect and control a Quartzite cluster.

--db or QUARTZ_DB names the database. The exit status is 0, 1 for a failure, or 2 for a wrong call.`,
		Example: `  quartzctl serve jobs.yaml
  quartzctl status
  quartzctl triggers explain backup/nightly`,
		Version: operate.Version(),
	}
	group := func(title string, commands []*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Run", serve.Commands(env))
	group("Inspect and control", operate.Resources(env))
	group("The whole cluster", operate.Cluster(env, importer.Commands(env)...))
	root.AddCommand(operate.Offline(env)...)
	return root
}
