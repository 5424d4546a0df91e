package operate

import (
	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/cmd/quartzctl/internal/manifest"
	"github.com/quartzite/quartzite/scheduler"
)

func (a app) diff() *cobra.Command {
	var exitCode bool
	cmd := &cobra.Command{
		Use:     "diff FILE",
		Short:   "Show what serving a manifest would change",
		Long:    "Show which jobs, triggers and calendars would change if only nodes with this manifest were running. It changes nothing.",
		Example: examples("quartzctl diff jobs.yaml", "quartzctl diff jobs.yaml --exit-code"),
		Args:    one,
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := manifest.Load(args[0])
			if err != nil {
				return err
			}
			client, err := a.Client(cmd.Context())
			if err != nil {
				return err
			}
			changes, err := client.Diff(cmd.Context(), file.Manifest())
			if err != nil {
				return err
			}
			styles := map[scheduler.Action]cli.Style{
				scheduler.ActionCreated: cli.Good, scheduler.ActionUpdated: cli.Warning, scheduler.ActionRetired: cli.Bad, scheduler.ActionDeleted: cli.Bad,
			}
			err = cli.List(a.Env, "changes", cli.Columns[scheduler.Change]{
				Headers: []string{"WOULD BE", "WHAT", "KEY"},
				Row: func(c scheduler.Change) []cli.Cell {
					return []cli.Cell{{Text: string(c.Action), Style: styles[c.Action]}, {Text: string(c.Subject)}, {Text: c.Key}}
				},
			}, cli.Items(changes))
			if err == nil && exitCode && len(changes) > 0 {
				return cli.ErrReported
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit 1 if anything would change")
	return cmd
}
