package scheduler_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/internal/catalog"
	"github.com/quartzite/quartzite/scheduler/schedulertest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
	"github.com/quartzite/quartzite/trigger/calendar"
)

func expectCause(t *testing.T, r *rig.Rig, key string, at time.Time, cause scheduler.Cause) (got scheduler.Explanation) {
	t.Helper()
	defer func() { t.Log(key, got) }()
	rig.Until(t, key+" is explained as "+string(cause), func() bool {
		var err error
		got, err = r.Triggers().Explain(t.Context(), key, at)
		require.NoError(t, err)
		return got.Cause == cause
	})
	return got
}

func TestExplainSaysWhyATriggerIsNotFiring(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx, g := t.Context(), newGate()
		explain := func(key string, cause scheduler.Cause) scheduler.Explanation {
			t.Helper()
			return expectCause(t, r, key, time.Time{}, cause)
		}
		require.NoError(t, r.Triggers().Create(ctx, work.Trigger("later", "", yearly()), scheduler.NewKind[int]("y").Trigger("y", 0, yearly())))
		assert.Contains(t, explain("later", "no-node").Text, "no node is running")
		config := handling(g.handle)
		config.Workers = 2
		config.Manifest = scheduler.Manifest{Name: "m", Jobs: []scheduler.Job{work.Job("ended", "", options{}, on(trigger.Cron("0 0 0 1 1 ? 2001")))}}
		node := r.Start(config)
		assert.Contains(t, explain("later", "scheduled").Text, "2090-07-01")
		assert.Contains(t, explain("y", "no-node").Text, "no live node handles the kind y")
		explain("ended", "ended")

		_, err := r.Groups().Pause(ctx, "la", "the audit")
		require.NoError(t, err)
		paused := explain("later", "paused")
		assert.Contains(t, paused.Text, "the audit")
		assert.Equal(t, []string{"triggers", "resume", "--group", "la"}, paused.Fix)

		require.NoError(t, r.Triggers().Create(ctx, work.Trigger("busy", "", trigger.Every(10*time.Millisecond))))
		run := rig.Receive(t, g.started)
		held := explain("busy", "overlap")
		assert.Contains(t, held.Text, node.ID())
		assert.Equal(t, []string{"runs", "cancel", run.FireID}, held.Fix)

		require.NoError(t, r.Triggers().Create(ctx, work.Trigger("one-off", "", now())))
		oneOff := rig.Receive(t, g.started)
		explain("one-off", "running")
		require.NoError(t, r.Triggers().Create(ctx, work.Trigger("starved", "", trigger.At(time.Now().Add(-time.Hour)))))
		explain("starved", "workers-full")
		status, err := r.Status(ctx)
		require.NoError(t, err)
		assert.False(t, status.Healthy)
		assert.Equal(t, "starved", status.Overdue.Trigger)

		oneOff.result <- scheduler.Permanent(errors.New("disk on fire"))
		failed := explain("one-off", "failed")
		assert.Contains(t, failed.Text, "disk on fire")
		assert.Equal(t, []string{"runs", "retry", oneOff.FireID}, failed.Fix)
		rig.Receive(t, g.started)
		status, err = r.Status(ctx)
		require.NoError(t, err)
		assert.Empty(t, status.Problems)
		assert.Len(t, status.Failures, 1)

		_, err = r.DB.SQL(t).ExecContext(ctx, "UPDATE quartz_triggers SET schedule = 'nonsense' WHERE kind = 'y'")
		require.NoError(t, err)
		explain("y", "broken")
		_, err = r.Triggers().Explain(ctx, "nope", time.Time{})
		assert.ErrorIs(t, err, scheduler.ErrNotFound)
	})
}

func TestExplainSaysWhatBecameOfASlot(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx := t.Context()
		require.NoError(t, r.Calendars().Put(ctx, "closed", calendar.Holiday("2024-12-25")))
		daily, skipping := work.Trigger("daily", "", trigger.Cron("0 0 2 * * ?")), work.Trigger("skipping", "", trigger.Every(100*time.Millisecond))
		daily.Calendar, skipping.Misfire, skipping.MisfireThreshold = "closed", misfire.Skip, 500*time.Millisecond
		require.NoError(t, r.Triggers().Create(ctx, daily, skipping))
		first := getTrigger(t, r, "skipping").Status.Next
		assert.Contains(t, expectCause(t, r, "daily", time.Date(2024, 12, 25, 9, 0, 0, 0, time.UTC), "excluded").Text, "2024-12-25T02:00:00Z")
		expectCause(t, r, "daily", time.Date(2024, 12, 26, 9, 0, 0, 0, time.UTC), "no-slot")

		time.Sleep(700 * time.Millisecond)
		config, runs := reporting()
		node := r.Start(config)
		run := rig.Receive(t, runs)
		assert.Equal(t, "backfill", expectCause(t, r, "skipping", first.Add(time.Millisecond), "misfired").Fix[1])
		assert.Contains(t, expectCause(t, r, "skipping", run.ScheduledAt.Add(time.Millisecond), "succeeded").Text, run.FireID)

		require.NoError(t, node.Stop())
		activity, err := r.Activity(context.Background(), 5)
		require.NoError(t, err)
		var counted int64
		for _, minute := range activity {
			counted += minute.Succeeded
		}
		assert.Len(t, r.AwaitRuns(1, scheduler.RunSucceeded), int(counted))
	})
}

func TestATriggerThatSkipsEverySlotIsAProblem(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, cluster *schedulertest.Cluster) {
		cluster.AddNode(handling(succeed))
		skipping := on(trigger.Every(time.Hour))
		skipping.Misfire = misfire.Skip
		require.NoError(t, cluster.Jobs().Create(t.Context(), work.Job("job", "", options{Labels: []string{"gpu"}}, skipping)))
		time.Sleep(2 * time.Minute)
		status, err := cluster.Status(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"job is missing its slots: no live node that handles it has the labels gpu"}, status.Problems)
		explained, err := cluster.Triggers().Explain(t.Context(), "job", time.Time{})
		require.NoError(t, err)
		assert.Equal(t, scheduler.CauseNoNode, explained.Cause)
		assert.Contains(t, explained.Text, "misfired")
	})
}

func TestExplainGivesTheErrorOfARunThatIsToBeRetried(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, cluster *schedulertest.Cluster) {
		cluster.AddNode(handling(func(context.Context, *workRun) error { return errors.New("disk on fire") }))
		require.NoError(t, cluster.Triggers().Create(t.Context(), work.Trigger("t", "", trigger.Every(time.Hour))))
		cluster.Advance(time.Second)
		explained, err := cluster.Triggers().Explain(t.Context(), "t", time.Time{})
		require.NoError(t, err)
		assert.Contains(t, explained.Text, "attempt 1 failed: disk on fire")
	})
}

func TestExplainDoesNotSuggestResumingBeforeTheCutOver(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, cluster *schedulertest.Cluster) {
		require.NoError(t, cluster.Triggers().Create(t.Context(), work.Trigger("t", "", yearly())))
		_, err := cluster.Triggers().Pause(t.Context(), "t", "imported from Quartz"+catalog.AwaitsCutOver)
		require.NoError(t, err)
		explained, err := cluster.Triggers().Explain(t.Context(), "t", time.Time{})
		require.NoError(t, err)
		assert.Contains(t, explained.Text, "--cut-over")
		assert.Empty(t, explained.Fix)
	})
}
