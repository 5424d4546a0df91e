package scheduler_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

func TestPauseAndResumeAtEveryLevel(t *testing.T) {
	const interval = 30 * time.Millisecond
	type pauser interface {
		Pause(ctx context.Context, key, reason string) ([]scheduler.RunRecord, error)
		Resume(ctx context.Context, key string, options scheduler.ResumeOptions) error
	}
	for name, c := range map[string]struct {
		level   func(*rig.Rig) pauser
		subject scheduler.Subject
		key     string
		skip    bool
	}{
		"trigger":       {func(r *rig.Rig) pauser { return r.Triggers() }, "trigger", "t/1", false},
		"job":           {func(r *rig.Rig) pauser { return r.Jobs() }, "job", "j/1", true},
		"the job group": {func(r *rig.Rig) pauser { return r.Groups() }, "group", "j/", false},
		"everything":    {func(r *rig.Rig) pauser { return r.Groups() }, "group", "", true},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Each(t, func(t *testing.T, r *rig.Rig) {
				ctx, g := t.Context(), newGate()
				r.Start(handling(g.handle))
				require.NoError(t, r.Jobs().Create(ctx, work.Job("j/1", "", options{}, work.Trigger("t/1", "", trigger.Every(interval)))))
				before := rig.Receive(t, g.started)
				open, err := c.level(r).Pause(ctx, c.key, "maintenance")
				require.NoError(t, err)
				require.Len(t, open, 1)
				assert.Equal(t, before.FireID, open[0].FireID)
				before.result <- nil
				wait(t, r, before.FireID)
				time.Sleep(10 * interval)
				assert.Empty(t, g.started)

				pause := getTrigger(t, r, "t/1").Status.Pause
				assert.Equal(t, &scheduler.Pause{Subject: c.subject, Key: c.key, At: pause.At, Reason: "maintenance"}, pause)
				assert.Equal(t, []string{"t/1"}, triggerKeys(t, r, scheduler.TriggerFilter{State: scheduler.TriggerPaused}))
				if c.subject != "trigger" {
					assert.ErrorIs(t, r.Triggers().Resume(ctx, "t/1", scheduler.ResumeOptions{}), scheduler.ErrConflict)
				}

				require.NoError(t, c.level(r).Resume(ctx, c.key, scheduler.ResumeOptions{SkipMissed: c.skip}))
				after := rig.Receive(t, g.started)
				record := misfires(t, r, scheduler.MisfireFilter{Reason: scheduler.MisfirePaused})[0]
				assert.Equal(t, before.ScheduledAt.Add(interval), record.First)
				assert.GreaterOrEqual(t, record.Count, int64(8))
				assert.Equal(t, c.skip, record.Last.Add(interval).After(record.RecordedAt), "only the default keeps the last slot")
				assert.EqualValues(t, after.ScheduledAt.Sub(before.ScheduledAt)/interval-1, after.Missed)
			})
		})
	}
}

func TestCancelAbandonAndRetry(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx, g := t.Context(), newGate()
		config := handling(g.handle)
		config.Workers = 1
		require.NoError(t, r.Jobs().Create(ctx, work.Job("job", "stored", options{})))
		id, err := r.Jobs().Fire(ctx, "job", scheduler.FireOptions{Args: []byte(`"given"`)})
		require.NoError(t, err)
		assert.ErrorIs(t, r.Runs().Retry(ctx, id), scheduler.ErrConflict)
		require.NoError(t, r.Runs().Cancel(ctx, id), "it needs no node while it waits")
		assert.ErrorIs(t, r.Runs().Cancel(ctx, id), scheduler.ErrNotFound)

		r.Start(config)
		retry := func() *heldRun {
			require.NoError(t, r.Runs().Retry(ctx, id))
			run := rig.Receive(t, g.started)
			assert.Equal(t, id, run.FireID)
			assert.Equal(t, "given", run.Args)
			return run
		}
		run := retry()
		require.NoError(t, r.Runs().Cancel(ctx, id))
		assert.ErrorIs(t, run.cause(t), scheduler.ErrCancelled)
		wait(t, r, id)
		run = retry()
		require.NoError(t, r.Runs().Abandon(ctx, id))
		assert.ErrorIs(t, run.cause(t), scheduler.ErrFenced)
		retry().result <- scheduler.Permanent(errors.New("no"))
		wait(t, r, id)
		retry().result <- nil
		assert.Equal(t, 5, wait(t, r, id).Attempt)
		assert.Equal(t, []scheduler.RunState{
			scheduler.RunCancelled, scheduler.RunCancelled, scheduler.RunAbandoned, scheduler.RunFailed, scheduler.RunSucceeded,
		}, statesOf(t, r, id))
		assert.ErrorIs(t, r.Runs().Retry(ctx, id), scheduler.ErrConflict)
		assert.ErrorIs(t, r.Runs().Retry(ctx, "00000000000000010000000000000001"), scheduler.ErrNotFound)
		assert.ErrorIs(t, r.Runs().Retry(ctx, "nope"), scheduler.ErrInvalid)
	})
}

func TestBackfillRunsPastSlotsInOrder(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx := t.Context()
		config, runs := reporting()
		r.Start(config)
		r.Start(config)
		require.NoError(t, r.Triggers().Create(ctx, work.Trigger("t", "", trigger.Every(time.Hour))))
		grid := rig.Receive(t, runs).ScheduledAt
		ids, err := r.Triggers().Backfill(ctx, "t", grid.Add(-5*time.Hour-time.Minute), grid.Add(24*time.Hour), scheduler.FireOptions{})
		require.NoError(t, err)
		require.Len(t, ids, 6, "the future is left to the schedule")
		for i, id := range ids {
			run := rig.Receive(t, runs)
			assert.Equal(t, id, run.FireID)
			assert.Equal(t, scheduler.OriginBackfill, run.Origin)
			assert.Equal(t, grid.Add(time.Duration(i-5)*time.Hour), run.ScheduledAt)
			assert.Equal(t, run.ScheduledAt.Add(-time.Hour), run.Previous)
		}
		assert.Equal(t, grid.Add(time.Hour), getTrigger(t, r, "t").Status.Next)
		_, err = r.Triggers().Backfill(ctx, "t", grid.AddDate(-20, 0, 0), grid, scheduler.FireOptions{})
		assert.ErrorIs(t, err, scheduler.ErrTooLarge)
	})
}

func TestStandbyNodeTakesNothing(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx := t.Context()
		config, runs := reporting()
		states := make(chan scheduler.NodeState, 10)
		config.Listeners = []scheduler.Listener{func(event scheduler.Event) {
			if changed, ok := event.(scheduler.NodeChanged); ok {
				states <- changed.State
			}
		}}
		node := r.Start(config)
		require.NoError(t, r.Nodes().Standby(ctx, node.ID()))
		assert.Equal(t, scheduler.NodeRunning, rig.Receive(t, states))
		assert.Equal(t, scheduler.NodeStandby, rig.Receive(t, states))
		require.NoError(t, r.Triggers().Create(ctx, work.Trigger("t", "", now())))
		time.Sleep(300 * time.Millisecond)
		assert.Empty(t, runs)
		require.NoError(t, r.Nodes().Resume(ctx, node.ID()))
		rig.Receive(t, runs)
		assert.ErrorIs(t, r.Nodes().Standby(ctx, "nope"), scheduler.ErrNotFound)
	})
}

func TestRunsListInPages(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx := t.Context()
		require.NoError(t, r.Triggers().Create(ctx, work.Trigger("t", "", trigger.Cron("0 0 0 1 7 ?"))))
		ids, err := r.Triggers().Backfill(ctx, "t", time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2011, 1, 1, 0, 0, 0, 0, time.UTC), scheduler.FireOptions{})
		require.NoError(t, err)
		for _, id := range ids[:5] {
			require.NoError(t, r.Runs().Cancel(ctx, id))
		}
		var paged []scheduler.RunRecord
		for filter := (scheduler.RunFilter{Limit: 2}); ; filter.After = paged[len(paged)-1].Cursor() {
			page := r.ListRuns(filter)
			if paged = append(paged, page...); len(page) == 0 {
				break
			}
		}
		assert.Equal(t, r.ListRuns(scheduler.RunFilter{}), paged)
		require.Len(t, paged, 10)
		assert.Equal(t, ids[5], paged[0].FireID, "open runs come first")
		assert.Equal(t, ids[0], r.ListRuns(scheduler.RunFilter{OldestFirst: true})[0].FireID)
		_, err = scheduler.Collect(r.Runs().List(ctx, scheduler.RunFilter{After: "nonsense"}))
		assert.ErrorIs(t, err, scheduler.ErrInvalid)
	})
}

func TestPruningKeepsEachLiveTriggersLastOutcome(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx := t.Context()
		config, runs := reporting()
		config.Retention = scheduler.Retention{Successes: 200 * time.Millisecond}
		r.Start(config)
		require.NoError(t, r.Triggers().Create(ctx, work.Trigger("gone", "", now()), work.Trigger("live", "", yearly())))
		rig.Receive(t, runs)
		var last string
		for range 3 {
			var err error
			last, err = r.Triggers().Fire(ctx, "live", scheduler.FireOptions{})
			require.NoError(t, err)
			wait(t, r, last)
		}
		rig.Until(t, "the history is pruned", func() bool { return len(r.ListRuns(scheduler.RunFilter{})) <= 1 })
		time.Sleep(600 * time.Millisecond)
		assert.Equal(t, scheduler.RunSucceeded, wait(t, r, last).State)
	})
}
