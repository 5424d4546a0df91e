package operate

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/scheduler"
)

func (a app) triggers() *cobra.Command {
	cmd := noun("triggers", "List, explain, define and control triggers",
		a.listTriggers(), a.showTrigger(), a.explainTrigger(), a.createTrigger(), a.editTrigger(), a.backfill())
	cmd.AddCommand(subject{
		app: a, name: "trigger", keys: triggerKeys,
		control: func(client *scheduler.Client) controller { return client.Triggers() },
		pauseOf: func(ctx context.Context, client *scheduler.Client, key string) (*scheduler.Pause, error) {
			t, err := client.Triggers().Get(ctx, key)
			return t.Status.Pause, err
		},
	}.commands()...)
	return cmd
}

func triggerKeys(ctx context.Context, client *scheduler.Client, prefix string) iter.Seq2[string, error] {
	return keysOf(client.Triggers().List(ctx, scheduler.TriggerFilter{Prefix: prefix}), func(t scheduler.Trigger) string { return t.Key })
}

func (a app) listTriggers() *cobra.Command {
	var filter scheduler.TriggerFilter
	var dueBy moment
	l := newListing("List triggers by key", examples(
		"quartzctl triggers list --group reports/ --state paused", `quartzctl triggers list --due-by "in 1h" --output json`))
	l.RunE = a.run(func(ctx context.Context, client *scheduler.Client, _ []string) error {
		filter.Prefix = l.group
		by := dueBy.inUTC()
		triggers := where(client.Triggers().List(ctx, filter), func(t scheduler.Trigger) bool {
			return by.IsZero() || !t.Status.Next.IsZero() && !t.Status.Next.After(by)
		})
		return cli.List(a.Env, "triggers", cli.Columns[scheduler.Trigger]{
			Headers: []string{"KEY", "STATE", "NEXT", "LAST", "KIND", "JOB", "SCHEDULE"},
			Row: func(t scheduler.Trigger) []cli.Cell {
				return row(t.Key, t.Status.State, a.Time(t.Status.Next), a.Time(t.Status.Last), t.Kind, t.Job, t.Schedule.String())
			},
		}, first(l.limit, triggers))
	})
	cli.Choice(l.Command, l.Flags(), &filter.State, "state", "", "only those in a `STATE`", scheduler.TriggerActive,
		scheduler.TriggerWaiting, scheduler.TriggerPaused, scheduler.TriggerEnded, scheduler.TriggerRetired, scheduler.TriggerBroken)
	l.Flags().StringVar(&filter.Kind, "kind", "", "only those of a `KIND`")
	l.Flags().StringVar(&filter.Job, "job", "", "only those of the job with this `KEY`")
	l.Flags().StringVar(&filter.Calendar, "calendar", "", "only those that use the calendar with this `NAME`")
	l.Flags().StringVar(&filter.After, "after", "", "start after this `KEY`")
	endFlag(l.Command, &dueBy, ahead, "due-by", "only those whose next slot is at or before `TIME`")
	cli.CompleteFlag(l.Command, "job", a.complete(jobKeys))
	cli.CompleteFlag(l.Command, "calendar", a.complete(calendarNames))
	return l.Command
}

func (a app) showTrigger() *cobra.Command {
	return a.showCommand("KEY", "Show a trigger and its next slots", "quartzctl triggers show reports/daily", triggerKeys,
		func(ctx context.Context, client *scheduler.Client, args []string) error {
			t, err := client.Triggers().Get(ctx, args[0])
			if err != nil {
				return err
			}
			fields := []field{
				text("Key", t.Key), {"State", state(t.Status.State)}, problem(t.Status.Problem), a.pauseField(t.Status.Pause),
				text("Description", t.Description), text("Kind", t.Kind), text("Job", t.Job), text("Arguments", string(t.Args)),
				text("Schedule", t.Schedule.String()), text("Meaning", t.Schedule.Describe()),
				text("Start", a.FullTime(t.Start)), text("End", a.FullTime(t.End)), text("Calendar", t.Calendar),
				text("Misfire policy", t.Misfire.String()), given("Misfire threshold", t.MisfireThreshold),
				given("Jitter", t.Jitter), given("Priority", t.Priority), text("Manifest", t.Status.Manifest), given("Version", t.Version),
				text("Last slot", a.FullTime(t.Status.Last)), text("Next slot", a.FullTime(t.Status.Next)),
			}
			slots, err := client.Triggers().Preview(ctx, t.Key, 4)
			if err != nil && !errors.Is(err, scheduler.ErrNotFound) {
				return err
			}
			for _, slot := range slots {
				if slot.After(t.Status.Next) {
					fields = append(fields, text("Then", a.FullTime(slot)))
				}
			}
			return a.show(t, fields...)
		})
}

// zoneOf returns the zone in which times typed for a trigger are meant: its own or, if it is gone, UTC.
func zoneOf(ctx context.Context, client *scheduler.Client, key string) (*time.Location, error) {
	t, err := client.Triggers().Get(ctx, key)
	if errors.Is(err, scheduler.ErrNotFound) {
		return time.UTC, nil
	}
	return t.Schedule.Location(), err
}

const (
	triggerTimeHelp = timeHelp + "\nOne without an offset is in the trigger's zone."
	pastTimeHelp    = triggerTimeHelp + ` "02:30" is the last time that its clocks showed that.`
)

func (a app) backfill() *cobra.Command {
	var from, to moment
	var options scheduler.FireOptions
	var wait waiting
	cmd := &cobra.Command{
		Use:   "backfill KEY",
		Short: "Fire a trigger's past slots",
		Long: "Fire each of a trigger's slots from one time to another, up to 100,000, whether or not they have fired before.\n" +
			"Print their fire ids.\n\n" + pastTimeHelp,
		Example:           examples("quartzctl triggers backfill reports/daily --from 2027-03-01 --to 2027-03-08 --wait"),
		ValidArgsFunction: a.complete(triggerKeys),
		Args: cobra.MatchAll(one, func(*cobra.Command, []string) error {
			if from == (moment{}) {
				return errors.New("--from is missing")
			}
			return nil
		}),
		RunE: a.run(func(ctx context.Context, client *scheduler.Client, args []string) error {
			zone, err := zoneOf(ctx, client, args[0])
			if err != nil {
				return err
			}
			first, firstErr := from.in(zone)
			last, lastErr := to.in(zone)
			if err := cmp.Or(firstErr, lastErr); err != nil {
				return err
			}
			progress := a.Progress("Storing the firings")
			ids, err := client.Triggers().Backfill(ctx, args[0], first, cmp.Or(last, time.Now()), options)
			if progress.Done(); err != nil {
				return err
			}
			a.Notef("Backfilling %s.", count(len(ids), "slot"))
			return a.started(ctx, client, wait, ids...)
		}),
	}
	timeFlag(cmd, &from, back, "from", "the first `TIME`, inclusive (required)")
	endFlag(cmd, &to, back, "to", "the last `TIME`, inclusive (default now)")
	cmd.Flags().Var(cli.Value(&options.Args, parseArgs), "args", "`JSON`, or @FILE, in place of the stored arguments")
	wait.addFlags(cmd)
	return cmd
}
