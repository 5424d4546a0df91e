package serve

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler/telemetry/metrics"
)

func uiCommand(env *cli.Env) *cobra.Command {
	var web webFlags
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve the dashboard, API and metrics without running jobs",
		Long:  "Serve a cluster's dashboard, JSON API and /metrics until interrupted. It runs no jobs.\n\n" + tokenHelp,
		Example: `  quartzctl ui
  quartzctl ui --listen 0.0.0.0:8080 --allow-host jobs.example.com`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			site, err := web.listen()
			if err != nil {
				return err
			} else if site == nil {
				return cli.Usagef("--listen needs an address")
			}
			defer site.close()
			client, err := env.Client(cmd.Context())
			if err != nil {
				return err
			}
			alive := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
			if err := site.route(client, newLogger(env), metrics.NewRecorder().Handler(nil, client), alive); err != nil {
				return err
			}
			site.announce(env)
			return site.serve(cmd.Context())
		},
	}
	web.add(cmd.Flags(), "127.0.0.1:8080")
	return cmd
}
