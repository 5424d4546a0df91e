package operate

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/quartzite/quartzite/cmd/quartzctl/internal/cli"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

const scheduleHelp = `A schedule is cron with five fields (Unix) or six or seven (Quartz), or such as:

  every 1h30m
  every 2 months
  every 15m from 09:00 to 17:00 on MON-FRI
  delay 30s
  at 2027-03-01T09:00:00Z
  FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=17`

// scheduleText holds what, besides the text itself, says how to read a schedule.
type scheduleText struct{ dialect, zone string }

func (s *scheduleText) addFlags(cmd *cobra.Command) {
	cli.Choice(cmd, cmd.Flags(), &s.dialect, "dialect", "", "the cron `DIALECT`, where the fields leave it open", "unix", "quartz", "spring")
	cmd.Flags().StringVarP(&s.zone, "zone", "z", "", "the time `ZONE`, such as Europe/Berlin (default UTC)")
}

// read returns the schedule, in no other zone than its text names. Its Err says what is wrong with it.
func (s *scheduleText) read(text string) trigger.Schedule {
	switch s.dialect {
	case "unix":
		return trigger.UnixCron(text)
	case "quartz":
		return trigger.QuartzCron(text)
	case "spring":
		return trigger.SpringCron(text)
	}
	schedule, _ := trigger.Parse(text)
	return schedule
}

// triggerFlags are the flags that define a trigger.
type triggerFlags struct {
	edits[scheduler.Trigger]
	scheduleText
	schedule       string
	every          time.Duration
	at, start, end moment
	repeat         int
}

var scheduleFlags = []string{"schedule", "cron", "every", "at"}

func (a app) newTriggerFlags(cmd *cobra.Command) *triggerFlags {
	f := &triggerFlags{edits: edits[scheduler.Trigger]{cmd: cmd}}
	flags, e := cmd.Flags(), &f.edits
	flags.SortFlags = false
	type T = scheduler.Trigger
	option(e, "job", "the `KEY` of the job to fire", plain, func(t *T) *string { return &t.Job })
	option(e, "kind", "the `KIND` whose default job to fire, if there is no --job", plain, func(t *T) *string { return &t.Kind })
	option(e, "args", "`JSON`, or @FILE, in place of the job's arguments", parseArgs, func(t *T) *json.RawMessage { return &t.Args })
	option(e, "description", "`TEXT` for people", plain, func(t *T) *string { return &t.Description })
	flags.StringVarP(&f.schedule, "schedule", "s", "", "any `SCHEDULE`")
	flags.StringVar(&f.schedule, "cron", "", "fire on a cron `EXPR`")
	cli.Duration(flags, &f.every, "every", 0, "fire at a fixed rate of one per `DURATION`")
	timeFlag(cmd, &f.at, ahead, "at", "fire once, at `TIME`")
	f.addFlags(cmd)
	flags.Var(cli.Value(&f.repeat, parseRepeat), "repeat", "fire at most `N` times after the first; -1 is no limit")
	timeFlag(cmd, &f.start, ahead, "start", "fire no slot before `TIME`")
	endFlag(cmd, &f.end, ahead, "end", "fire no slot after `TIME`")
	option(e, "calendar", "leave out the slots that the calendar with this `NAME` excludes", plain, func(t *T) *string { return &t.Calendar })
	option(e, "jitter", "delay each firing by up to `DURATION`", trigger.ParseDuration, func(t *T) *time.Duration { return &t.Jitter })
	option(e, "priority", "among triggers due together, the higher `N` goes first", whole[int32], func(t *T) *int32 { return &t.Priority })
	option(e, "misfire", "the `POLICY` for missed slots, such as skip, fire-all or \"fire-last 3\" (default fire-once)",
		misfire.Parse, func(t *T) *misfire.Policy { return &t.Misfire })
	option(e, "misfire-threshold", "a slot later than `DURATION` is missed (default 1m)",
		trigger.ParseDuration, func(t *T) *time.Duration { return &t.MisfireThreshold })
	cmd.MarkFlagsMutuallyExclusive(scheduleFlags...)
	cli.CompleteFlag(cmd, "job", a.complete(jobKeys))
	cli.CompleteFlag(cmd, "calendar", a.complete(calendarNames))
	return f
}

func parseRepeat(text string) (int, error) { return whole[int](cmp.Or(text, "-1")) }

// define changes what the flags name, and nothing else: a new schedule stays in the zone of the old.
func (f *triggerFlags) define(t *scheduler.Trigger) error {
	changed := f.cmd.Flags().Changed
	if f.apply(t); changed("job") && !changed("kind") && t.Job != "" {
		t.Kind = "" // it follows the job
	}
	zone := t.Schedule.Location().String()
	if changed("zone") {
		zone = cmp.Or(f.zone, "UTC")
	}
	switch {
	case changed("schedule") || changed("cron"):
		t.Schedule = f.read(f.schedule).AssumeIn(f.zone)
		if f.zone == "" && (t.Schedule.Location() != time.UTC || strings.Contains(strings.ToUpper(f.schedule), "UTC")) {
			zone = ""
		}
	case changed("every"):
		t.Schedule = trigger.Every(f.every)
	case changed("at"):
		location, err := trigger.LoadZone(zone)
		if err != nil {
			return cli.Usagef("%w", err)
		}
		at, err := f.at.in(location)
		if err != nil {
			return err
		}
		t.Schedule = trigger.At(at)
	}
	if t.Schedule = t.Schedule.In(zone); changed("repeat") {
		t.Schedule = t.Schedule.Repeat(f.repeat)
	}
	var startErr, endErr error
	if changed("start") {
		t.Start, startErr = f.start.in(t.Schedule.Location())
	}
	if changed("end") {
		t.End, endErr = f.end.in(t.Schedule.Location())
	}
	if err := t.Schedule.Err(); err != nil {
		return cli.Usagef("%w", err)
	}
	return cmp.Or(startErr, endErr)
}

func (a app) createTrigger() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "create KEY",
		Short: "Store a new trigger",
		Long:  "Store a new trigger.\n\n" + scheduleHelp + "\n\n" + triggerTimeHelp,
		Example: examples(
			`quartzctl triggers create reports/monthly --job reports/build --cron "0 30 2 L * ?" --zone Europe/Berlin`,
			`quartzctl triggers create trial/42 --kind trial.expire --args '{"user":42}' --at "in 14d"`),
		Args: one,
	}
	flags := a.newTriggerFlags(cmd)
	cmd.Flags().BoolVar(&replace, "replace", false, "replace the definition if the key is taken")
	cmd.MarkFlagsOneRequired(scheduleFlags...)
	cmd.MarkFlagsOneRequired("job", "kind")
	cmd.RunE = a.run(func(ctx context.Context, client *scheduler.Client, args []string) error {
		t, store, action := scheduler.Trigger{Key: args[0]}, client.Triggers().Create, "created"
		if replace {
			store, action = client.Triggers().Put, "stored"
		}
		if err := flags.define(&t); err != nil {
			return err
		}
		if err := store(ctx, t); err != nil {
			return err
		}
		return a.storedTrigger(ctx, client, action, t.Key)
	})
	return cmd
}

func (a app) editTrigger() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "edit KEY",
		Aliases: []string{"update"},
		Short:   "Change a trigger",
		Long: "Change what the flags name, and keep the rest. An empty value clears a setting.\n" +
			"A new schedule keeps the zone, but not a limit on repeats.\n\n" + triggerTimeHelp,
		Example:           examples(`quartzctl triggers edit reports/monthly --cron "0 0 3 L * ?"`, `quartzctl triggers edit reports/monthly --calendar ""`),
		Args:              needsFlags,
		ValidArgsFunction: a.complete(triggerKeys),
	}
	flags := a.newTriggerFlags(cmd)
	cmd.RunE = a.run(func(ctx context.Context, client *scheduler.Client, args []string) error {
		t, err := client.Triggers().Get(ctx, args[0])
		if err != nil {
			return err
		}
		if err := flags.define(&t); err != nil {
			return err
		}
		if err := client.Triggers().Update(ctx, t); err != nil {
			return err
		}
		return a.storedTrigger(ctx, client, "updated", t.Key)
	})
	return cmd
}

// storedTrigger also says how the schedule was understood, unless the trigger has fired its last already.
func (a app) storedTrigger(ctx context.Context, client *scheduler.Client, action, key string) error {
	if err := a.done("trigger", action, key); err != nil || a.JSON() {
		return err
	}
	if t, err := client.Triggers().Get(ctx, key); err == nil {
		return a.show(t, text("Meaning", t.Schedule.Describe()), text("Next slot", a.FullTime(t.Status.Next)), a.pauseField(t.Status.Pause))
	}
	return nil
}
