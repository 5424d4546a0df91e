package operate

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

func (a app) nodes() *cobra.Command {
	standby := a.verb(&cobra.Command{
		Use:     "standby ID...",
		Short:   "Have a node take no new work",
		Long:    "Have a node take no new work until it is resumed or restarted. Its runs go on.",
		Example: examples("quartzctl nodes standby web-1-k3x9q2"),
	}, nodeIDs, "node", "standby", func(client *scheduler.Client) keyAction { return client.Nodes().Standby })
	resume := a.verb(&cobra.Command{
		Use: "resume ID...", Short: "End a node's standby", Example: examples("quartzctl nodes resume web-1-k3x9q2"),
	}, nodeIDs, "node", "resumed", func(client *scheduler.Client) keyAction { return client.Nodes().Resume })
	return noun("nodes", "List nodes, and put them on standby", a.listNodes(), a.showNode(), standby, resume)
}

func nodesUnder(ctx context.Context, client *scheduler.Client, prefix string) iter.Seq2[scheduler.NodeInfo, error] {
	nodes, err := client.Nodes().List(ctx)
	if err != nil {
		return func(yield func(scheduler.NodeInfo, error) bool) { yield(scheduler.NodeInfo{}, err) }
	}
	return where(cli.Items(nodes), func(node scheduler.NodeInfo) bool { return strings.HasPrefix(node.ID, prefix) })
}

func nodeIDs(ctx context.Context, client *scheduler.Client, prefix string) iter.Seq2[string, error] {
	return keysOf(nodesUnder(ctx, client, prefix), func(node scheduler.NodeInfo) string { return node.ID })
}

func load(node scheduler.NodeInfo) string {
	if node.Stuck > 0 {
		return fmt.Sprintf("%d/%d (%d stuck)", node.Busy, node.Workers, node.Stuck)
	}
	return fmt.Sprintf("%d/%d", node.Busy, node.Workers)
}

func (a app) nodeColumns() cli.Columns[scheduler.NodeInfo] {
	return cli.Columns[scheduler.NodeInfo]{
		Headers: []string{"ID", "STATE", "BUSY", "CHECKED IN", "STARTED", "MANIFEST", "LABELS", "KINDS"},
		Row: func(node scheduler.NodeInfo) []cli.Cell {
			return row(node.ID, node.State, load(node), a.Time(node.CheckedInAt), a.Time(node.StartedAt),
				node.Manifest, strings.Join(node.Labels, ","), brief(strings.Join(node.Kinds, ",")))
		},
	}
}

func (a app) listNodes() *cobra.Command {
	var wanted scheduler.NodeState
	var kind string
	l := newListing("List nodes by id", examples("quartzctl nodes list --kind report.send"))
	l.RunE = a.run(func(ctx context.Context, client *scheduler.Client, _ []string) error {
		return cli.List(a.Env, "nodes", a.nodeColumns(), first(l.limit, where(nodesUnder(ctx, client, l.group), func(node scheduler.NodeInfo) bool {
			return (wanted == "" || node.State == wanted) && (kind == "" || slices.Contains(node.Kinds, kind))
		})))
	})
	cli.Choice(l.Command, l.Flags(), &wanted, "state", "", "only those in a `STATE`",
		scheduler.NodeRunning, scheduler.NodeStandby, scheduler.NodeDraining, scheduler.NodeCutOff, scheduler.NodeDead)
	l.Flags().StringVar(&kind, "kind", "", "only those that handle a `KIND`")
	return l.Command
}

func (a app) showNode() *cobra.Command {
	return a.showCommand("ID", "Show a node", "quartzctl nodes show web-1-k3x9q2", nodeIDs,
		func(ctx context.Context, client *scheduler.Client, args []string) error {
			node, err := client.Nodes().Get(ctx, args[0])
			if err != nil {
				return err
			}
			return a.show(node, text("Id", node.ID), field{"State", state(node.State)}, text("Name", node.Name), text("Busy", load(node)),
				list("Kinds", node.Kinds), list("Labels", node.Labels), text("Manifest", node.Manifest), text("Manifest hash", node.ManifestHash),
				text("Started", a.FullTime(node.StartedAt)), text("Checked in", a.FullTime(node.CheckedInAt)))
		})
}
