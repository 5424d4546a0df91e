package upgrade

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

const forever = 200 * 365 * 24 * time.Hour

var (
	work   = scheduler.NewKind[string]("work")
	past   = trigger.At(time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC))
	future = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

func manifest(keys ...string) scheduler.Manifest {
	m := scheduler.Manifest{Name: "app", Calendars: map[string]calendar.Calendar{"declared": calendar.Annual("01-01")}}
	for _, key := range keys {
		m.Jobs = append(m.Jobs, work.Job(key, "", scheduler.JobOptions{}, scheduler.Trigger{Schedule: past},
			scheduler.Trigger{Key: key + "/nightly", Schedule: trigger.Cron("0 30 2 * * ?").In("Europe/Berlin"), Start: future, Calendar: "declared"}))
	}
	return m
}

// fill gives a database something of everything. It returns with runs open on a node that is still running.
func fill(t *testing.T, r *rig.Rig) {
	t.Helper()
	ctx := t.Context()
	ok := func(_ []scheduler.RunRecord, err error) { require.NoError(t, err) }
	config := scheduler.Config{Name: "node", Manifest: manifest("stays", "retired"), Timing: scheduler.Timing{Lease: 2 * time.Second}, Handlers: []scheduler.Handler{
		work.Handle(func(ctx context.Context, run *scheduler.Run[string]) error {
			switch run.Args {
			case "fail":
				run.Logger().Info("about to fail")
				return errors.New("it's \"broken\"; \\ ü")
			case "hang":
				<-ctx.Done()
			case "save":
				return scheduler.StateOf[string](run).Save(ctx, "cursor")
			}
			return ctx.Err()
		}),
	}}
	old := r.Start(config)
	r.AwaitRuns(2, scheduler.RunSucceeded)
	require.NoError(t, old.Stop())
	config.Manifest = manifest("stays")
	r.Start(config)

	require.NoError(t, r.Calendars().Put(ctx, "chain", calendar.Weekly(time.Sunday).Base(calendar.Holiday("2200-01-02")).Base(calendar.Daily("22:00", "23:00")).In("Asia/Tokyo")))
	for i, schedule := range []trigger.Schedule{
		trigger.Cron("0 9 * * 1-5"), trigger.SpringCron("0 0 9 * * 1-5"), trigger.Every(time.Hour).Repeat(9), trigger.FixedDelay(time.Minute),
		trigger.At(future.Add(time.Hour)), trigger.CalendarInterval(2, trigger.Month).In("America/Chicago"),
		trigger.DailyInterval(15*time.Minute, "09:00", "17:00", time.Monday), trigger.RRule("FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9"),
	} {
		later := work.Trigger(fmt.Sprint("schedules/", i), "", schedule)
		later.Start, later.End, later.Calendar, later.Description = future, future.AddDate(9, 0, 0), "chain", "text"
		later.Jitter, later.Priority, later.Misfire, later.MisfireThreshold = time.Second, 3, misfire.FireLast(2).Within(time.Hour), time.Hour
		require.NoError(t, r.Triggers().Create(ctx, later))
	}
	ok(r.Triggers().Pause(ctx, "schedules/0", "on its own"))
	ok(r.Groups().Pause(ctx, "held/", "as a group"))
	skipped := work.Trigger("skipped", "", past)
	skipped.Misfire = misfire.Skip
	require.NoError(t, r.Triggers().Create(ctx, skipped, work.Trigger("held/1", "", past), work.Trigger("delayed", "hang", trigger.FixedDelay(time.Hour))))

	type options = scheduler.JobOptions
	once := scheduler.Trigger{Schedule: past}
	require.NoError(t, r.Jobs().Create(ctx,
		work.Job("stateful", "save", options{}, once), work.Job("failed", "fail", options{MaxAttempts: 2, Backoff: time.Millisecond}, once),
		work.Job("running", "hang", options{Patience: time.Second}, once), work.Job("sharded", "hang", options{Shards: 2}, once),
		work.Job("labelled", "", options{Labels: []string{"gpu"}, Sticky: true, Overlap: scheduler.OverlapSkip, Limit: 2, Timeout: time.Hour, AtMostOnce: true}),
		work.Job("join", "", options{After: []string{"stateful", "running"}, JoinTimeout: forever}), work.Job("deleted", "", options{})))
	ok(r.Jobs().Delete(ctx, "deleted"))
	_, err := r.Jobs().Fire(ctx, "labelled", scheduler.FireOptions{})
	require.NoError(t, err)
	r.AwaitRuns(3, scheduler.RunSucceeded)
	r.AwaitRuns(1, scheduler.RunFailed)
	r.AwaitRuns(5, scheduler.RunRunning)
	require.NoError(t, r.Triggers().Create(ctx, scheduler.Trigger{Key: "parked", Job: "running", Schedule: past}))
	rig.Until(t, "the trigger is parked", func() bool {
		parked, err := r.Triggers().Get(ctx, "parked")
		require.NoError(t, err)
		return parked.Status.State == scheduler.TriggerWaiting
	})
	require.NoError(t, r.Locks().Do(ctx, "lock", scheduler.LockOptions{Holder: "app", MinHold: time.Hour}, func(context.Context, int64) error { return nil }))
}
