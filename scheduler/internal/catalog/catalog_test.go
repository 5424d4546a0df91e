package catalog_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/schedulertest"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

// Fake time starts at midnight on Saturday, 1 January 2000.

var work = scheduler.NewKind[string]("work")

// config has a handler that fails if its argument says so, and takes a minute otherwise.
func config(closed time.Weekday, jobs ...scheduler.Job) scheduler.Config {
	return scheduler.Config{
		Manifest: scheduler.Manifest{Name: "m", Jobs: jobs, Calendars: map[string]calendar.Calendar{"closed": calendar.Weekly(closed)}},
		Handlers: []scheduler.Handler{work.Handle(func(_ context.Context, run *scheduler.Run[string]) error {
			if run.Args == "fail" {
				return errors.New("no")
			}
			time.Sleep(time.Minute)
			return nil
		}).With(scheduler.HandlerOptions{DeclaredOnly: len(jobs) > 0})},
	}
}

func weekly(key, day string) scheduler.Job {
	return work.Job(key, "", scheduler.JobOptions{}, scheduler.Trigger{Schedule: trigger.Cron("0 9 * * " + day), Calendar: "closed"})
}

func misfires(t *testing.T, cluster *schedulertest.Cluster) []scheduler.Misfire {
	t.Helper()
	records, err := scheduler.Collect(cluster.Misfires().List(t.Context(), scheduler.MisfireFilter{}))
	require.NoError(t, err)
	return records
}

func TestADeployMayChangeACalendarTogetherWithItsTriggers(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, cluster *schedulertest.Cluster) {
		old := cluster.AddNode(config(time.Sunday, weekly("moved", "SAT"), weekly("removed", "SAT")))
		cluster.AddNode(config(time.Saturday, weekly("moved", "SUN")))
		require.NoError(t, old.Stop())
		cluster.Advance(48 * time.Hour)
		history := cluster.History(scheduler.RunFilter{})
		require.Len(t, history, 1)
		assert.Equal(t, time.Sunday, history[0].ScheduledAt.Weekday())

		_, err := cluster.Diff(t.Context(), config(time.Sunday, weekly("moved", "SUN")).Manifest)
		assert.ErrorIs(t, err, trigger.ErrNeverFires, "a calendar that leaves a declared trigger nothing is still refused")
	})
}

func TestACalendarEditKeepsADueSlotThatItAllows(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, cluster *schedulertest.Cluster) {
		ctx, nightly := t.Context(), work.Trigger("nightly", "", trigger.Cron("0 2 * * *"))
		nightly.Calendar = "holidays"
		require.NoError(t, cluster.Calendars().Put(ctx, "holidays", calendar.Annual("12-25")))
		require.NoError(t, cluster.Triggers().Create(ctx, nightly))
		cluster.Advance(33 * time.Hour)
		require.NoError(t, cluster.Calendars().Put(ctx, "holidays", calendar.Annual("12-25", "01-01")))
		cluster.AddNode(config(time.Monday))
		cluster.Advance(time.Hour)
		history, missed := cluster.History(scheduler.RunFilter{}), misfires(t, cluster)
		require.Len(t, history, 1)
		require.Len(t, missed, 1)
		assert.Equal(t, 2, history[0].ScheduledAt.Day())
		assert.Equal(t, []int{1, 1}, []int{missed[0].First.Day(), missed[0].Last.Day()})
	})
}

func TestJitterLongerThanTheIntervalDropsNothing(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, cluster *schedulertest.Cluster) {
		often := work.Trigger("often", "", trigger.Cron("*/5 * * * *"))
		often.Jitter = 15 * time.Minute
		require.NoError(t, cluster.Triggers().Create(t.Context(), often))
		cluster.AddNode(config(time.Monday))
		cluster.Advance(4 * time.Hour)
		assert.Empty(t, misfires(t, cluster))
		assert.GreaterOrEqual(t, len(cluster.History(scheduler.RunFilter{})), 44)
	})
}

func TestARetiredJobsFiringWaitsForItsReturn(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, cluster *schedulertest.Cluster) {
		ctx, newer := t.Context(), config(time.Monday, weekly("both", "SUN"), work.Job("new", "", scheduler.JobOptions{}))
		cluster.AddNode(config(time.Monday, weekly("both", "SUN")))
		only := cluster.AddNode(newer)
		id, err := cluster.Jobs().Fire(ctx, "new", scheduler.FireOptions{})
		require.NoError(t, err)
		cluster.Advance(time.Second)
		only.Crash()
		time.Sleep(3 * time.Minute)
		status, err := cluster.Status(ctx)
		require.NoError(t, err)
		assert.Empty(t, status.Problems)
		_, err = cluster.Jobs().Fire(ctx, "new", scheduler.FireOptions{})
		assert.ErrorIs(t, err, scheduler.ErrConflict, "the job is retired")

		cluster.AddNode(newer)
		last, err := cluster.Runs().Wait(ctx, id)
		require.NoError(t, err)
		assert.Equal(t, scheduler.RunSucceeded, last.State)
		assert.Equal(t, 2, last.Attempt)
	})
}

func TestAManualFiringsRetriesHoldUpNoSlot(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, cluster *schedulertest.Cluster) {
		cluster.AddNode(config(time.Monday, work.Job("job", "", scheduler.JobOptions{MaxAttempts: 10}, scheduler.Trigger{Schedule: trigger.Every(2 * time.Minute)})))
		_, err := cluster.Triggers().Fire(t.Context(), "job", scheduler.FireOptions{Args: []byte(`"fail"`)})
		require.NoError(t, err)
		cluster.Advance(time.Hour)
		assert.Empty(t, misfires(t, cluster))
	})
}

func TestAFollowUpWaitsOutAPauseOfEverything(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, cluster *schedulertest.Cluster) {
		ctx := t.Context()
		cluster.AddNode(config(time.Monday,
			work.Job("parent", "", scheduler.JobOptions{}, scheduler.Trigger{Schedule: trigger.Every(time.Hour)}),
			work.Job("child", "", scheduler.JobOptions{After: []string{"parent"}})))
		cluster.Advance(time.Second)
		_, err := cluster.Groups().Pause(ctx, "", "")
		require.NoError(t, err)
		cluster.Advance(3 * time.Minute)
		assert.Empty(t, cluster.History(scheduler.RunFilter{Job: "child"}))
		require.NoError(t, cluster.Groups().Resume(ctx, "", scheduler.ResumeOptions{}))
		cluster.Advance(2 * time.Minute)
		assert.Len(t, cluster.History(scheduler.RunFilter{Job: "child"}), 1)
	})
}

// Were it shared, an edit by its owner would keep the other manifest's nodes from restarting.
func TestACalendarBelongsToOneManifest(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, cluster *schedulertest.Cluster) {
		cluster.AddNode(config(time.Monday))
		other := config(time.Monday).Manifest
		other.Name = "other"
		_, err := cluster.Diff(t.Context(), other)
		assert.ErrorIs(t, err, scheduler.ErrDeclared)
	})
}
