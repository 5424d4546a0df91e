package operate

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

// triggersShown bounds an answer about a job, which may have millions.
const triggersShown = 10

func (a app) jobs() *cobra.Command {
	cmd := noun("jobs", "List, define and control jobs", a.listJobs(), a.showJob(), a.explainJob(), a.createJob(), a.editJob())
	cmd.AddCommand(subject{
		app: a, name: "job", keys: jobKeys,
		control: func(client *scheduler.Client) controller { return client.Jobs() },
		pauseOf: func(ctx context.Context, client *scheduler.Client, key string) (*scheduler.Pause, error) {
			job, err := client.Jobs().Get(ctx, key)
			return job.Status.Pause, err
		},
	}.commands()...)
	return cmd
}

func jobKeys(ctx context.Context, client *scheduler.Client, prefix string) iter.Seq2[string, error] {
	return keysOf(client.Jobs().List(ctx, scheduler.JobFilter{Prefix: prefix}), func(job scheduler.Job) string { return job.Key })
}

func jobState(job scheduler.Job) string {
	switch {
	case job.Status.Problem != "":
		return "broken"
	case job.Status.Retired:
		return "retired"
	case job.Status.Pause != nil:
		return "paused"
	}
	return "active"
}

func (a app) listJobs() *cobra.Command {
	var filter scheduler.JobFilter
	var wanted string
	l := newListing("List jobs by key", examples("quartzctl jobs list --group reports/", "quartzctl jobs list --manifest ops --state retired"))
	l.RunE = a.run(func(ctx context.Context, client *scheduler.Client, _ []string) error {
		filter.Prefix = l.group
		jobs := where(client.Jobs().List(ctx, filter), func(job scheduler.Job) bool { return wanted == "" || wanted == jobState(job) })
		return cli.List(a.Env, "jobs", cli.Columns[scheduler.Job]{
			Headers: []string{"KEY", "STATE", "KIND", "MANIFEST", "DESCRIPTION"},
			Row: func(job scheduler.Job) []cli.Cell {
				return row(job.Key, jobState(job), job.Kind, job.Status.Manifest, brief(job.Options.Description))
			},
		}, first(l.limit, jobs))
	})
	cli.Choice(l.Command, l.Flags(), &wanted, "state", "", "only those in a `STATE`", "active", "paused", "retired", "broken")
	l.Flags().StringVar(&filter.Kind, "kind", "", "only those of a `KIND`")
	l.Flags().StringVar(&filter.Manifest, "manifest", "", "only those of the manifest with this `NAME`")
	l.Flags().BoolVar(&filter.Declared, "declared", false, "only those of any manifest")
	l.Flags().StringVar(&filter.After, "after", "", "start after this `KEY`")
	return l.Command
}

func (a app) showJob() *cobra.Command {
	return a.showCommand("KEY", "Show a job and its first triggers", "quartzctl jobs show reports/build", jobKeys,
		func(ctx context.Context, client *scheduler.Client, args []string) error {
			job, err := client.Jobs().Get(ctx, args[0])
			if err != nil {
				return err
			}
			triggers, err := scheduler.Collect(client.Triggers().List(ctx, scheduler.TriggerFilter{Job: job.Key, Limit: triggersShown + 1}))
			if err != nil {
				return err
			}
			o := job.Options
			fields := []field{
				text("Key", job.Key), {"State", state(jobState(job))}, problem(job.Status.Problem), a.pauseField(job.Status.Pause),
				text("Description", o.Description), text("Kind", job.Kind), text("Arguments", string(job.Args)),
				given("Overlap", cmp.Or(o.Overlap, scheduler.OverlapWait)), given("Limit", o.Limit), given("Timeout", o.Timeout),
				given("Max attempts", o.MaxAttempts), given("Backoff", o.Backoff), given("Max backoff", o.MaxBackoff),
				given("At most once", o.AtMostOnce), given("Patience", o.Patience),
				given("Shards", o.Shards), given("Broadcast", o.Broadcast), list("Labels", o.Labels),
				given("Sticky", o.Sticky), text("Sticky key", o.StickyKey),
				list("After", o.After), given("On", o.On), given("Join timeout", o.JoinTimeout),
				text("Manifest", job.Status.Manifest), given("Version", job.Version),
			}
			for _, t := range triggers[:min(triggersShown, len(triggers))] {
				fields = append(fields, text("Trigger", t.Key+" ("+string(t.Status.State)+"): "+t.Schedule.String()))
			}
			if len(triggers) > triggersShown {
				fields = append(fields, text("More", a.Command("triggers", "list", "--job", job.Key)))
			}
			return a.show(job, fields...)
		})
}

func (a app) newJobFlags(cmd *cobra.Command) *edits[scheduler.Job] {
	type J = scheduler.Job
	e := &edits[J]{cmd: cmd}
	cmd.Flags().SortFlags = false
	duration := func(name, usage string, place func(*J) *time.Duration) {
		option(e, name, usage, trigger.ParseDuration, place)
	}
	option(e, "kind", "the `KIND` of handler that runs it", plain, func(j *J) *string { return &j.Kind })
	option(e, "args", "the handler's arguments, as `JSON` or @FILE", parseArgs, func(j *J) *json.RawMessage { return &j.Args })
	option(e, "description", "`TEXT` for people", plain, func(j *J) *string { return &j.Options.Description })
	option(e, "overlap", "the `RULE` for a firing when the job is busy: wait, skip, replace or allow (default wait)",
		cli.OneOf(scheduler.OverlapWait, scheduler.OverlapSkip, scheduler.OverlapReplace, scheduler.OverlapAllow),
		func(j *J) *scheduler.Overlap { return &j.Options.Overlap })
	option(e, "limit", "the job is busy with `N` firings at once (default 1)", whole[int], func(j *J) *int { return &j.Options.Limit })
	duration("timeout", "cancel a run after `DURATION` (default never)", func(j *J) *time.Duration { return &j.Options.Timeout })
	option(e, "max-attempts", "try a failing firing `N` times (default 4)", whole[int], func(j *J) *int { return &j.Options.MaxAttempts })
	duration("backoff", "wait `DURATION` before the first retry, then double it (default 10s)", func(j *J) *time.Duration { return &j.Options.Backoff })
	duration("max-backoff", "wait at most `DURATION` before a retry (default 1h)", func(j *J) *time.Duration { return &j.Options.MaxBackoff })
	toggle(e, "at-most-once", "never start a firing twice, even if its node dies", func(j *J) *bool { return &j.Options.AtMostOnce })
	duration("patience", "move a run once its node has been silent for `DURATION`", func(j *J) *time.Duration { return &j.Options.Patience })
	option(e, "shards", "make each firing `N` runs", whole[int], func(j *J) *int { return &j.Options.Shards })
	toggle(e, "broadcast", "run each firing on every node", func(j *J) *bool { return &j.Options.Broadcast })
	repeated(e, "label", "run only on nodes with this `LABEL`", func(j *J) *[]string { return &j.Options.Labels })
	toggle(e, "sticky", "keep each trigger's firings, or each shard, on one node", func(j *J) *bool { return &j.Options.Sticky })
	option(e, "sticky-key", "keep all jobs with this `KEY` on one node", plain, func(j *J) *string { return &j.Options.StickyKey })
	repeated(e, "after", "follow the job with this `KEY`", func(j *J) *[]string { return &j.Options.After })
	option(e, "on", "the `END` of those jobs to follow: success, failure or end (default success)",
		cli.OneOf(scheduler.OnSuccess, scheduler.OnFailure, scheduler.OnEnd), func(j *J) *scheduler.FollowOn { return &j.Options.On })
	duration("join-timeout", "wait `DURATION` for the rest of those jobs (default 24h)", func(j *J) *time.Duration { return &j.Options.JoinTimeout })
	cli.CompleteFlag(cmd, "after", a.complete(jobKeys))
	return e
}

func (a app) createJob() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "create KEY",
		Short: "Store a new job",
		Long: `Store a new job, for nodes that have a handler for its kind. Give it a schedule with "triggers create --job".

Commands and HTTP calls cannot be stored this way: they stay in the manifest of "quartzctl serve".`,
		Example: examples(`quartzctl jobs create reports/build --kind report.send --args '{"team":"ops"}' --timeout 1h`),
		Args:    one,
	}
	flags := a.newJobFlags(cmd)
	cmd.Flags().BoolVar(&replace, "replace", false, "replace the definition if the key is taken")
	cobra.CheckErr(cmd.MarkFlagRequired("kind"))
	cmd.RunE = a.run(func(ctx context.Context, client *scheduler.Client, args []string) error {
		job, store, action := scheduler.Job{Key: args[0]}, client.Jobs().Create, "created"
		if replace {
			store, action = client.Jobs().Put, "stored"
		}
		flags.apply(&job)
		if err := store(ctx, job); err != nil {
			return err
		}
		return a.done("job", action, job.Key)
	})
	return cmd
}

func (a app) editJob() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "edit KEY",
		Aliases:           []string{"update"},
		Short:             "Change a job",
		Long:              "Change what the flags name, and keep the rest. An empty value, 0 or =false restores a default.",
		Example:           examples("quartzctl jobs edit reports/build --timeout 2h --at-most-once=false"),
		Args:              needsFlags,
		ValidArgsFunction: a.complete(jobKeys),
	}
	flags := a.newJobFlags(cmd)
	cmd.RunE = a.run(func(ctx context.Context, client *scheduler.Client, args []string) error {
		job, err := client.Jobs().Get(ctx, args[0])
		if err != nil {
			return err
		}
		flags.apply(&job)
		if err := client.Jobs().Update(ctx, job); err != nil {
			return err
		}
		return a.done("job", "updated", job.Key)
	})
	return cmd
}
