package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

// Slots, backfills, manual firings and retries all compete for the same seats, on three nodes.
func TestLimitCoversEveryOrigin(t *testing.T) {
	for _, limit := range []int{1, 4} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			rig.Each(t, func(t *testing.T, r *rig.Rig) {
				ctx := t.Context()
				var running peak
				for range 3 {
					r.Start(handling(func(_ context.Context, run *workRun) error {
						running.during(5 * time.Millisecond)
						if run.Origin == scheduler.OriginManual && run.Attempt == 1 {
							return errors.New("again")
						}
						return nil
					}))
				}
				job := work.Job("job", "", options{Limit: limit, Backoff: time.Millisecond}, on(trigger.Cron("0 0 0 1 7 ?")))
				for i := range 15 {
					job.Triggers = append(job.Triggers, work.Trigger(fmt.Sprint("t", i), "", now()))
				}
				require.NoError(t, r.Jobs().Create(ctx, job))
				ids, err := r.Triggers().Backfill(ctx, "job", time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2011, 1, 1, 0, 0, 0, 0, time.UTC), scheduler.FireOptions{})
				require.NoError(t, err)
				require.Len(t, ids, 10)
				for range 5 {
					fire(t, r, "job")
				}
				assert.Len(t, r.AwaitRuns(30, scheduler.RunSucceeded), 30)
				assert.LessOrEqual(t, running.value(), limit)
			})
		})
	}
}

func TestLimitAndAllowFillTheirSeats(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		g := newGate()
		r.Start(handling(g.handle))
		require.NoError(t, r.Jobs().Create(t.Context(), work.Job("limited", "", options{Limit: 3}), work.Job("any", "", options{Overlap: scheduler.OverlapAllow})))
		for range 5 {
			fire(t, r, "limited")
			fire(t, r, "any")
		}
		started := map[string][]*heldRun{}
		for range 8 {
			run := rig.Receive(t, g.started)
			started[run.Job] = append(started[run.Job], run)
		}
		require.Len(t, started["limited"], 3)
		started["limited"][0].result <- nil
		assert.Equal(t, "limited", rig.Receive(t, g.started).Job)
		assert.Len(t, r.ListRuns(scheduler.RunFilter{States: []scheduler.RunState{scheduler.RunWaiting}}), 1)
	})
}

func TestDefaultJobOverlapsOnlyWithOtherTriggers(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx, g := t.Context(), newGate()
		r.Start(handling(g.handle))
		r.Start(handling(g.handle))
		require.NoError(t, r.Triggers().Create(ctx, work.Trigger("a", "first", now()), work.Trigger("b", "first", now())))
		runs := map[string]*heldRun{}
		for range 2 {
			run := rig.Receive(t, g.started)
			runs[run.Trigger] = run
		}
		require.NoError(t, r.Triggers().Create(ctx, work.Trigger("a", "second", now())))
		awaitState(t, r, "a", scheduler.TriggerWaiting)
		_, err := r.Triggers().Fire(ctx, "a", scheduler.FireOptions{Args: []byte(`"by hand"`)})
		require.NoError(t, err)
		rig.Until(t, "the manual firing is parked", func() bool { return r.AwaitRuns(1, scheduler.RunWaiting)[0].Note == "its job is busy" })
		assert.Empty(t, g.started)
		last := runs["a"]
		for _, want := range []string{"by hand", "second"} {
			last.result <- nil
			next := rig.Receive(t, g.started)
			assert.Equal(t, want, next.Args)
			assert.Greater(t, next.Token, last.Token)
			last = next
		}
	})
}

func TestOverlapSkipRecordsWhatItDrops(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		const interval = 20 * time.Millisecond
		g := newGate()
		r.Start(handling(g.handle))
		require.NoError(t, r.Jobs().Create(t.Context(), work.Job("job", "", options{Overlap: scheduler.OverlapSkip}, on(trigger.Every(interval)))))
		first := rig.Receive(t, g.started)
		assert.Equal(t, scheduler.RunSkipped, wait(t, r, fire(t, r, "job")).State)
		rig.Until(t, "slots are skipped", func() bool {
			records := misfires(t, r, scheduler.MisfireFilter{})
			return len(records) > 0 && records[0].Count >= 5
		})
		first.result <- nil
		second := rig.Receive(t, g.started)
		records := misfires(t, r, scheduler.MisfireFilter{})
		record := records[len(records)-1]
		assert.Equal(t, scheduler.MisfireOverlap, record.Reason)
		assert.Equal(t, first.ScheduledAt.Add(interval), record.First)
		assert.Equal(t, second.ScheduledAt.Add(-interval), record.Last)
		assert.EqualValues(t, second.ScheduledAt.Sub(first.ScheduledAt)/interval-1, record.Count)
		assert.Equal(t, record.Count, second.Missed)
		assert.Equal(t, record.First, second.FirstMissed)
	})
}

func TestOverlapReplaceCancelsTheRunningFiring(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		g := newGate()
		r.Start(handling(g.handle))
		r.Start(handling(g.handle))
		require.NoError(t, r.Jobs().Create(t.Context(), work.Job("job", "", options{Overlap: scheduler.OverlapReplace}, on(now()))))
		running := rig.Receive(t, g.started)
		for _, startAnother := range []func(){
			func() { fire(t, r, "job") },
			func() {
				require.NoError(t, r.Triggers().Create(t.Context(), scheduler.Trigger{Key: "t", Job: "job", Schedule: now()}))
			},
		} {
			startAnother()
			next := rig.Receive(t, g.started)
			assert.ErrorIs(t, context.Cause(running.ctx), scheduler.ErrReplaced, "it was cancelled before the next started")
			assert.Equal(t, scheduler.RunCancelled, wait(t, r, running.FireID).State)
			running = next
		}
	})
}

func TestKindLimitLeavesWorkersForOtherKinds(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		g, other := newGate(), scheduler.NewKind[string]("other")
		r.Start(scheduler.Config{Workers: 3, Handlers: []scheduler.Handler{work.Handle(g.handle).With(scheduler.HandlerOptions{Workers: 2}), other.Handle(succeed)}})
		for i := range 5 {
			require.NoError(t, r.Triggers().Create(t.Context(), work.Trigger(fmt.Sprint(i), "", now())))
		}
		first := rig.Receive(t, g.started)
		rig.Receive(t, g.started)
		require.NoError(t, r.Triggers().Create(t.Context(), other.Trigger("other", "", now())))
		r.AwaitRuns(1, scheduler.RunSucceeded)
		assert.Empty(t, g.started)
		first.result <- nil
		rig.Receive(t, g.started)
	})
}

func TestEarlierSlotsGoFirstAndPriorityBreaksTies(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		at := time.Now().Add(-time.Second)
		low, high, early := work.Trigger("a", "low", trigger.At(at)), work.Trigger("b", "high", trigger.At(at)), work.Trigger("c", "early", trigger.At(at.Add(-time.Second)))
		high.Priority, early.Priority = 5, -5
		require.NoError(t, r.Triggers().Create(t.Context(), low, high, early))
		config, runs := reporting()
		config.Workers = 1
		r.Start(config)
		for _, want := range []string{"early", "high", "low"} {
			assert.Equal(t, want, rig.Receive(t, runs).Args)
		}
	})
}
