package operate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

func (a app) status() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the cluster at a glance, and exit 1 if it is unhealthy",
		Long: `Show the nodes and their load, what is most overdue, paused groups, and the last misfires and failures of the past day.

Exit 1 if no node is running, one is cut off or dead, a run is stuck, a trigger is broken, or something has waited for
a node for more than a minute.`,
		Example: examples("quartzctl status", "quartzctl status --output json"),
		Args:    none,
		RunE: a.run(func(ctx context.Context, client *scheduler.Client, _ []string) error {
			status, err := client.Status(ctx)
			if err != nil {
				return err
			}
			if err := a.printStatus(status); err != nil || status.Healthy {
				return err
			}
			return cli.ErrReported
		}),
	}
}

func (a app) printStatus(status scheduler.Status) error {
	fields := []field{{"Cluster", cli.Cell{Text: "healthy", Style: cli.Good}}}
	if !status.Healthy {
		fields[0].value = cli.Cell{Text: "unhealthy", Style: cli.Bad}
	}
	for _, line := range status.Problems {
		fields = append(fields, text("Problem", line))
	}
	if o := status.Overdue; o != nil {
		next := a.Command("triggers", "explain", o.Trigger)
		if o.FireID != "" {
			next = a.Command("runs", "show", o.FireID)
		}
		fields = append(fields, text("Overdue", fmt.Sprintf("%s, by %s: %s", cmp.Or(o.Trigger, o.Job), took(o.Since, status.Now), o.Why)), text("Try", next))
	}
	for _, pause := range status.PausedGroups {
		fields = append(fields, a.pauseField(&pause))
	}
	if err := a.show(status, fields...); err != nil || a.JSON() {
		return err
	}
	return cmp.Or(
		section(a, "Nodes", a.nodeColumns(), status.Nodes),
		section(a, "Recent misfires", a.misfireColumns(), status.Misfires),
		section(a, "Recent failures", a.runColumns(), status.Failures))
}

func section[T any](a app, title string, columns cli.Columns[T], items []T) error {
	if len(items) == 0 {
		return nil
	}
	a.heading(title)
	return cli.List(a.Env, title, columns, cli.Items(items))
}
