package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

type nilError struct{ text string }

func (e *nilError) Error() string { return e.text }

func TestWhatBecomesOfAHandlersResult(t *testing.T) {
	const retried, failed, succeeded = scheduler.RunRetried, scheduler.RunFailed, scheduler.RunSucceeded
	type states = []scheduler.RunState
	cases := map[string]struct {
		options options
		handle  func(context.Context, *workRun) error
		want    states
		says    string
	}{
		"error": {options{}, func(context.Context, *workRun) error { return errors.New("bad \x00\xff text") }, states{retried, retried, retried, failed}, "bad \uFFFD\uFFFD text"},
		"permanent": {options{}, func(context.Context, *workRun) error {
			return fmt.Errorf("wrapped: %w", scheduler.Permanent(errors.New("no")))
		}, states{failed}, "wrapped: no"},
		"at most once": {options{AtMostOnce: true}, func(context.Context, *workRun) error { return errors.New("no") }, states{failed}, "no"},
		"panic":        {options{MaxAttempts: 2}, func(context.Context, *workRun) error { panic("boom") }, states{retried, failed}, "panic: boom"},
		"nil error":    {options{MaxAttempts: 1}, func(context.Context, *workRun) error { return (*nilError)(nil) }, states{failed}, "panic"},
		"goexit":       {options{MaxAttempts: 1}, func(context.Context, *workRun) error { runtime.Goexit(); return nil }, states{failed}, "Goexit"},
		"veto":         {options{}, func(context.Context, *workRun) error { return scheduler.Veto("closed") }, states{scheduler.RunVetoed}, "closed"},
		"timeout": {options{MaxAttempts: 1, Timeout: 10 * time.Millisecond}, func(ctx context.Context, _ *workRun) error {
			<-ctx.Done()
			return ctx.Err()
		}, states{failed}, scheduler.ErrTimeout.Error()},
		"second attempt": {options{}, func(_ context.Context, run *workRun) error {
			if run.Attempt == 1 {
				return errors.New("not yet")
			}
			return nil
		}, states{retried, succeeded}, ""},
	}
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		r.Start(handling(func(ctx context.Context, run *workRun) error { return cases[run.Args].handle(ctx, run) }))
		ids := map[string]string{}
		for name, c := range cases {
			c.options.Backoff = time.Millisecond
			require.NoError(t, r.Jobs().Create(t.Context(), work.Job(name, name, c.options)))
			ids[name] = fire(t, r, name)
		}
		for name, c := range cases {
			last := wait(t, r, ids[name])
			assert.Equal(t, c.want, statesOf(t, r, ids[name]), name)
			assert.Contains(t, last.Error, c.says, name)
			assert.Equal(t, len(c.want), last.Attempt, name)
			assert.Equal(t, last.State != succeeded, len(last.Args) > 0, name)
		}
		assert.Contains(t, wait(t, r, ids["panic"]).Stack, "outcomes_test.go")
	})
}

func TestSnoozeSpendsNoAttemptAndHoldsTheNextSlot(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		g := newGate()
		r.Start(handling(g.handle))
		require.NoError(t, r.Jobs().Create(t.Context(), work.Job("job", "", options{}, on(trigger.Every(20*time.Millisecond)))))
		first := rig.Receive(t, g.started)
		first.result <- scheduler.Snooze(200 * time.Millisecond)
		again := rig.Receive(t, g.started)
		assert.Equal(t, first.FireID, again.FireID)
		assert.Equal(t, 1, again.Attempt)
		assert.Greater(t, again.Token, first.Token)
		assert.GreaterOrEqual(t, again.StartedAt.Sub(first.StartedAt), 190*time.Millisecond)
		again.result <- nil
		assert.Equal(t, first.ScheduledAt, rig.Receive(t, g.started).Previous)
	})
}

func TestRetryGivesWayToTheNextSlotExceptUnderFireAll(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		r.Start(handling(func(context.Context, *workRun) error { return errors.New("no") }))
		all := on(trigger.Every(time.Hour))
		all.Misfire = misfire.FireAll
		slow := options{Backoff: 2 * time.Hour}
		require.NoError(t, r.Jobs().Create(t.Context(), work.Job("once", "", slow, on(trigger.Every(time.Hour))), work.Job("all", "", slow, all)))
		assert.Equal(t, "once", r.AwaitRuns(1, scheduler.RunFailed)[0].Job)
		retry := r.AwaitRuns(1, scheduler.RunWaiting)[0]
		assert.Equal(t, "all", retry.Job)
		assert.WithinRange(t, retry.DueAt, retry.ScheduledAt.Add(2*time.Hour), retry.ScheduledAt.Add(134*time.Minute))
	})
}

func TestHandlerEndsItsTrigger(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		config := handling(func(context.Context, *workRun) error { return scheduler.EndTrigger() })
		config.Manifest = scheduler.Manifest{Name: "m", Jobs: []scheduler.Job{work.Job("declared", "", options{}, on(trigger.Every(time.Millisecond)))}}
		node := r.Start(config)
		require.NoError(t, r.Triggers().Create(t.Context(), work.Trigger("own", "", trigger.FixedDelay(time.Millisecond))))
		r.AwaitRuns(2, scheduler.RunSucceeded)
		require.NoError(t, node.Stop())
		r.Start(config)
		assert.Equal(t, []string{"declared"}, triggerKeys(t, r, scheduler.TriggerFilter{}))
		assert.Equal(t, []string{"declared"}, triggerKeys(t, r, scheduler.TriggerFilter{State: scheduler.TriggerEnded}))
		assert.Len(t, r.ListRuns(scheduler.RunFilter{}), 2)
	})
}

func TestFixedDelayCountsFromTheEndHoweverItEnds(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		const delay = 100 * time.Millisecond
		g := newGate()
		r.Start(handling(g.handle))
		r.Start(handling(g.handle))
		require.NoError(t, r.Triggers().Create(t.Context(), work.Trigger("t", "", trigger.FixedDelay(delay))))
		run := rig.Receive(t, g.started)
		for _, end := range []func(){
			func() { run.result <- nil },
			func() { run.result <- scheduler.Permanent(errors.New("no")) },
			func() { require.NoError(t, r.Runs().Cancel(t.Context(), run.FireID)) },
			func() { require.NoError(t, r.Runs().Abandon(t.Context(), run.FireID)) },
		} {
			assert.Equal(t, scheduler.TriggerWaiting, getTrigger(t, r, "t").Status.State)
			time.Sleep(delay)
			end()
			ended := wait(t, r, run.FireID)
			run = rig.Receive(t, g.started)
			assert.GreaterOrEqual(t, run.ScheduledAt.Sub(ended.EndedAt), delay, ended.State)
		}
	})
}

func TestOldBinaryHandsBackArgumentsItCannotDecode(t *testing.T) {
	type oldArgs struct{ A int }
	type newArgs struct{ A, B int }
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		old := r.Start(scheduler.Config{Handlers: []scheduler.Handler{scheduler.NewKind[oldArgs]("k").Handle(func(context.Context, *scheduler.Run[oldArgs]) error {
			t.Error("the old handler was called")
			return nil
		})}})
		kind := scheduler.NewKind[newArgs]("k")
		require.NoError(t, r.Triggers().Create(t.Context(), kind.Trigger("t", newArgs{1, 2}, now())))
		assert.Contains(t, r.AwaitRuns(1, scheduler.RunHandedBack)[0].Error, `"B"`)
		require.NoError(t, old.Stop())
		got := make(chan *scheduler.Run[newArgs], 1)
		r.Start(scheduler.Config{Handlers: []scheduler.Handler{kind.Handle(func(_ context.Context, run *scheduler.Run[newArgs]) error {
			got <- run
			return nil
		})}})
		run := rig.Receive(t, got)
		assert.Equal(t, newArgs{1, 2}, run.Args)
		assert.Equal(t, 1, run.Attempt)
	})
}

func TestRunLogKeepsItsEnd(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		r.Start(handling(func(_ context.Context, run *workRun) error {
			for range 100 {
				_, _ = fmt.Fprintln(run.Output(), strings.Repeat("é", 500))
			}
			run.Logger().Info("done", "rows", 3)
			return nil
		}))
		require.NoError(t, r.Triggers().Create(t.Context(), work.Trigger("t", "", now())))
		log := r.AwaitRuns(1, scheduler.RunSucceeded)[0].Log
		assert.Regexp(t, `^\[\d+ earlier bytes not kept\]`, log)
		assert.Contains(t, log, "msg=done rows=3")
		assert.Less(t, len(log), 17<<10)
	})
}

func TestDrainFinishesOrHandsBack(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		g := newGate()
		config := handling(g.handle)
		config.Drain = time.Second
		node := r.Start(config)
		require.NoError(t, r.Jobs().Create(t.Context(), work.Job("quick", "", options{}), work.Job("slow", "", options{}), work.Job("once", "", options{AtMostOnce: true})))
		runs := map[string]*heldRun{}
		for _, job := range []string{"quick", "slow", "once"} {
			fire(t, r, job)
			runs[job] = rig.Receive(t, g.started)
		}
		time.AfterFunc(10*time.Millisecond, func() { runs["quick"].result <- nil })
		require.NoError(t, node.Stop())
		assert.ErrorIs(t, runs["slow"].cause(t), scheduler.ErrShutdown)
		assert.Equal(t, scheduler.RunSucceeded, wait(t, r, runs["quick"].FireID).State)
		assert.Equal(t, scheduler.RunLost, wait(t, r, runs["once"].FireID).State)
		nodes, err := r.Nodes().List(t.Context())
		require.NoError(t, err)
		assert.Empty(t, nodes)

		r.Start(config)
		again := rig.Receive(t, g.started)
		assert.Equal(t, runs["slow"].FireID, again.FireID)
		assert.Equal(t, 1, again.Attempt)
		again.result <- nil
	})
}
