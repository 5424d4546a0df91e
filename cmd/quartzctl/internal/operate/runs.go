package operate

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

func (a app) runs() *cobra.Command {
	return noun("runs", "List, inspect, retry and stop runs", a.listRuns(), a.showRun(), a.retry(), a.cancel(), a.abandon())
}

// fireIDs lists those of the latest runs in some states, or in any.
func fireIDs(states ...scheduler.RunState) keyLister {
	return func(ctx context.Context, client *scheduler.Client, prefix string) iter.Seq2[string, error] {
		runs := client.Runs().List(ctx, scheduler.RunFilter{States: states, Limit: 100})
		return where(keysOf(runs, func(run scheduler.RunRecord) string { return run.FireID }),
			func(id string) bool { return strings.HasPrefix(id, prefix) })
	}
}

var openFireIDs = fireIDs(scheduler.RunWaiting, scheduler.RunRunning, scheduler.RunStuck)

func (a app) runColumns() cli.Columns[scheduler.RunRecord] {
	return cli.Columns[scheduler.RunRecord]{
		Headers: []string{"FIRE ID", "STATE", "KEY", "SCHEDULED", "TOOK", "ATTEMPT", "NODE", "NOTE"},
		Row: func(run scheduler.RunRecord) []cli.Cell {
			key := cmp.Or(run.Trigger, run.Job)
			if run.Shards > 0 {
				key += fmt.Sprintf(" (shard %d)", run.Shard)
			}
			return row(run.FireID, run.State, key, a.Time(run.ScheduledAt), took(run.StartedAt, run.EndedAt),
				number(run.Attempt), run.Node, brief(cmp.Or(run.Error, run.Note)))
		},
	}
}

// subjectFlags adds the filters that runs and misfires share.
func (a app) subjectFlags(cmd *cobra.Command, kind, job, trigger *string) {
	cmd.Flags().StringVar(kind, "kind", "", "only those of a `KIND`")
	cmd.Flags().StringVar(job, "job", "", "only those of the job with this `KEY`")
	cmd.Flags().StringVar(trigger, "trigger", "", "only those of the trigger with this `KEY`")
	cli.CompleteFlag(cmd, "job", a.complete(jobKeys))
	cli.CompleteFlag(cmd, "trigger", a.complete(triggerKeys))
}

func (a app) listRuns() *cobra.Command {
	var filter scheduler.RunFilter
	var ended span
	var follow bool
	l := newListing("List open runs, and then the history from the newest", examples(
		"quartzctl runs list --state failed,lost --since 24h", "quartzctl runs list --job backup/nightly --limit 10", "quartzctl runs list --follow"))
	l.Long = l.Short + ". Each attempt at a firing is one run.\n\n" +
		"--follow prints each attempt once, as it ends, from now or from --since.\n\n" + timeHelp + "\nOne without an offset is in UTC."
	l.RunE = a.run(func(ctx context.Context, client *scheduler.Client, _ []string) error {
		filter.Prefix = l.group
		filter.From, filter.To = ended.bounds()
		if follow {
			return a.follow(ctx, client, filter, l.limit)
		}
		return cli.List(a.Env, "runs", a.runColumns(), first(l.limit, client.Runs().List(ctx, filter)))
	})
	a.subjectFlags(l.Command, &filter.Kind, &filter.Job, &filter.Trigger)
	ended.addFlags(l.Command, "that ended")
	states := scheduler.RunStates()
	l.Flags().Func("state", "only those in these `STATES`, with commas between: "+strings.Join(cli.Strings(states), ", "), func(text string) error {
		for word := range strings.SplitSeq(text, ",") {
			state, err := cli.OneOf(states...)(word)
			if err != nil {
				return err
			}
			filter.States = append(filter.States, state)
		}
		return nil
	})
	l.Flags().StringVar(&filter.Node, "node", "", "only those on the node with this `ID`")
	l.Flags().BoolVar(&filter.OldestFirst, "oldest-first", false, "list only the history, from the oldest")
	l.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing runs as they end")
	l.MarkFlagsMutuallyExclusive("follow", "until")
	cli.CompleteFlag(l.Command, "state", cobra.FixedCompletions(cli.Strings(states), cobra.ShellCompDirectiveNoFileComp))
	cli.CompleteFlag(l.Command, "node", a.complete(nodeIDs))
	return l.Command
}

const someFireID = "00066a1f3c5e7a00c4d2a9b07e13f586"

func (a app) showRun() *cobra.Command {
	cmd := a.showCommand("FIRE_ID", "Show every attempt at a firing, with its error, stack and log", "quartzctl runs show "+someFireID, fireIDs(),
		func(ctx context.Context, client *scheduler.Client, args []string) error {
			attempts, err := client.Runs().Attempts(ctx, args[0])
			if err != nil {
				return err
			}
			return a.showAttempts(attempts)
		})
	cmd.SuggestFor = []string{"logs", "log"}
	return cmd
}

// showAttempts prints at least one attempt, all at the same firing.
func (a app) showAttempts(attempts []scheduler.RunRecord) error {
	if a.JSON() {
		return cli.List(a.Env, "runs", a.runColumns(), cli.Items(attempts))
	}
	last := attempts[len(attempts)-1]
	fields := []field{
		text("Fire id", last.FireID), {"State", state(last.State)}, text("Kind", last.Kind), text("Job", last.Job), text("Trigger", last.Trigger),
		given("Origin", last.Origin), text("Parent", last.Parent), text("Scheduled", a.FullTime(last.ScheduledAt)), text("Arguments", string(last.Args)),
	}
	if last.Shards > 0 {
		fields = append(fields, text("Shard", fmt.Sprintf("%d of 0 to %d", last.Shard, last.Shards-1)))
	}
	if err := a.show(last, fields...); err != nil {
		return err
	}
	for _, run := range attempts {
		a.heading("Attempt " + number(run.Attempt))
		if err := a.show(run, field{"State", state(run.State)}, text("Note", run.Note), text("Node", run.Node), given("Token", run.Token),
			text("Due", a.FullTime(run.DueAt)), text("Started", a.FullTime(run.StartedAt)), text("Ended", a.FullTime(run.EndedAt)),
			text("Took", took(run.StartedAt, run.EndedAt))); err != nil {
			return err
		}
		a.block("Error", run.Error)
		a.block("Stack", run.Stack)
		a.block("Log", run.Log)
	}
	return nil
}

func (a app) retry() *cobra.Command {
	var wait waiting
	cmd := &cobra.Command{
		Use:               "retry FIRE_ID...",
		Short:             "Run a firing that did not succeed again",
		Long:              "Run a firing that did not succeed again, with the same fire id and arguments and a new allowance of attempts.",
		Example:           examples("quartzctl runs retry " + someFireID + " --wait"),
		Args:              some,
		ValidArgsFunction: a.complete(fireIDs(scheduler.RunFailed, scheduler.RunLost, scheduler.RunAbandoned)),
		RunE: a.run(func(ctx context.Context, client *scheduler.Client, ids []string) error {
			for i, id := range ids {
				if err := client.Runs().Retry(ctx, id); err != nil {
					return cmp.Or(a.started(ctx, client, waiting{}, ids[:i]...), err)
				}
			}
			return a.started(ctx, client, wait, ids...)
		}),
	}
	wait.addFlags(cmd)
	return cmd
}

func (a app) cancel() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:     "cancel FIRE_ID...",
		Short:   "Ask an open firing to stop",
		Long:    "Ask an open firing to stop, with all its shards. One that is waiting ends at once, and one that is running when\nits handler returns.",
		Example: examples("quartzctl runs cancel " + someFireID),
	}, openFireIDs, "run", "cancelling", func(client *scheduler.Client) keyAction { return client.Runs().Cancel })
}

func (a app) abandon() *cobra.Command {
	return a.verb(&cobra.Command{
		Use:   "abandon FIRE_ID...",
		Short: "End a firing whose handler will not stop",
		Long: "End an open firing without waiting for its handler, and free its worker and its job.\n" +
			"A handler that is still working may then overlap the next firing, so try cancel first.",
		Example: examples("quartzctl runs abandon " + someFireID),
	}, openFireIDs, "run", "abandoned", func(client *scheduler.Client) keyAction { return client.Runs().Abandon })
}
