package operate

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

func (a app) misfires() *cobra.Command {
	return noun("misfires", "List the slots that did not fire", a.listMisfires(), a.showMisfire())
}

func misfireIDs(ctx context.Context, client *scheduler.Client, prefix string) iter.Seq2[string, error] {
	misfires := client.Misfires().List(ctx, scheduler.MisfireFilter{Limit: 100})
	return where(keysOf(misfires, func(m scheduler.Misfire) string { return m.ID }), func(id string) bool { return strings.HasPrefix(id, prefix) })
}

func (a app) misfireColumns() cli.Columns[scheduler.Misfire] {
	return cli.Columns[scheduler.Misfire]{
		Headers: []string{"ID", "REASON", "KEY", "SLOTS", "FIRST", "LAST", "DETAIL"},
		Row: func(m scheduler.Misfire) []cli.Cell {
			return cli.Cells(m.ID, string(m.Reason), cmp.Or(m.Trigger, m.Job), number(m.Count), a.Time(m.First), a.Time(m.Last), brief(m.Detail))
		},
	}
}

func (a app) listMisfires() *cobra.Command {
	var filter scheduler.MisfireFilter
	var recorded span
	l := newListing("List misfires from the newest", examples(
		"quartzctl misfires list --since 24h", "quartzctl misfires list --trigger backup/nightly --reason overlap"))
	l.RunE = a.run(func(ctx context.Context, client *scheduler.Client, _ []string) error {
		filter.Prefix = l.group
		filter.From, filter.To = recorded.bounds()
		return cli.List(a.Env, "misfires", a.misfireColumns(), first(l.limit, client.Misfires().List(ctx, filter)))
	})
	a.subjectFlags(l.Command, &filter.Kind, &filter.Job, &filter.Trigger)
	recorded.addFlags(l.Command, "recorded")
	cli.Choice(l.Command, l.Flags(), &filter.Reason, "reason", "", "only those with a `REASON`", scheduler.MisfireLate,
		scheduler.MisfireOverlap, scheduler.MisfirePaused, scheduler.MisfireChanged, scheduler.MisfireDeleted, scheduler.MisfireJoin)
	return l.Command
}

func (a app) showMisfire() *cobra.Command {
	return a.showCommand("ID", "Show a misfire", "quartzctl misfires show 5b1e0c9a7d34f268", misfireIDs,
		func(ctx context.Context, client *scheduler.Client, args []string) error {
			m, err := client.Misfires().Get(ctx, args[0])
			if err != nil {
				return err
			}
			return a.show(m, text("Id", m.ID), given("Reason", m.Reason), text("Detail", m.Detail),
				text("Kind", m.Kind), text("Job", m.Job), text("Trigger", m.Trigger), given("Slots", m.Count),
				text("First", a.FullTime(m.First)), text("Last", a.FullTime(m.Last)), text("Recorded", a.FullTime(m.RecordedAt)))
		})
}
