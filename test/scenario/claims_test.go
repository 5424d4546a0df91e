package scenario

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

func TestStaleClaim(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		b, held := c.start(scheduler.Config{}, nil), newGate(t)
		var sawWork, tried atomic.Bool
		b.inject(func(_ context.Context, s step) error {
			if s.name == begin && s.mode == jobstore.Write {
				held.wait()
			}
			if s.name == "Triggers.Take" {
				sawWork.Store(true)
			}
			if s.name == reply && s.follows("Triggers.Take") {
				tried.Store(true)
			}
			return nil
		})
		c.put(job("recurring", scheduler.JobOptions{Overlap: scheduler.OverlapAllow}, trigger.Every(time.Hour)))
		c.create(due("one-off"), work.Trigger("fixed-delay", "", trigger.FixedDelay(time.Hour)))
		_, err := c.Triggers().Fire(t.Context(), "recurring", scheduler.FireOptions{})
		require.NoError(t, err)
		held.awaitArrival()

		a := c.start(scheduler.Config{}, nil)
		c.AwaitRuns(4, scheduler.RunSucceeded)
		require.False(t, sawWork.Load())
		held.open()
		rig.Until(t, "B has acted on what it read", tried.Load)
		a.stop(t)
		b.stop(t)
		assert.Len(t, c.calls(""), 4)
		assert.Len(t, c.ListRuns(scheduler.RunFilter{}), 4)
	})
}

func TestTwoTriggersOneJob(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		const jobs, each = 5, 4
		brief := func(ctx context.Context, _ *run) error { return pause(ctx, 30*time.Millisecond) }
		c.start(scheduler.Config{Workers: 3}, brief)
		c.start(scheduler.Config{Workers: 3}, brief)
		at := trigger.At(time.Now().Add(300 * time.Millisecond))
		definitions := make([]scheduler.Job, jobs)
		for i := range definitions {
			definitions[i] = work.Job(fmt.Sprint("job", i), "", scheduler.JobOptions{})
			for j := range each {
				definitions[i].Triggers = append(definitions[i].Triggers, scheduler.Trigger{Key: fmt.Sprint("job", i, "/", j), Schedule: at})
			}
		}
		c.put(definitions...)
		c.awaitCalls("", jobs*each)
		c.AwaitRuns(jobs*each, scheduler.RunSucceeded)
		for _, definition := range definitions {
			assert.Len(t, c.calls(definition.Key), each)
			assertInTurn(t, c.calls(definition.Key))
		}
	})
}

func TestReplacedWhileRunning(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		ctx, running := t.Context(), newGate(t)
		often := trigger.Every(100 * time.Millisecond)
		define := func(schedule trigger.Schedule, description string) {
			options := scheduler.JobOptions{Description: description}
			c.put(job("job/replaced", options, schedule), job("job/re-added", options, schedule))
			require.NoError(t, c.Triggers().Put(ctx, work.Trigger("own/replaced", description, schedule), work.Trigger("own/re-added", description, schedule)))
		}
		keys := []string{"job/replaced", "job/re-added", "own/replaced", "own/re-added"}
		define(trigger.Every(time.Hour), "old")
		c.start(scheduler.Config{}, running.body)
		c.awaitCalls("", len(keys))

		c.start(scheduler.Config{}, nil)
		_, err := c.Jobs().Delete(ctx, "job/re-added")
		require.NoError(t, err)
		_, err = c.Triggers().Delete(ctx, "own/re-added")
		require.NoError(t, err)
		define(often, "new")
		for _, key := range keys {
			rig.Until(t, key+" waits for its old run", func() bool { return c.status(key).State == scheduler.TriggerWaiting })
		}
		assert.Len(t, c.calls(""), len(keys))

		running.open()
		for _, key := range keys {
			assertInTurn(t, c.awaitCalls(key, 2)[:2])
		}
	})
}

func TestSlowUnblock(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		c.put(job("job", scheduler.JobOptions{}, trigger.Every(2*time.Second)))
		slots := c.gridOf("job")
		onceSlow := func(ctx context.Context, r *run) error {
			if r.ScheduledAt.Equal(slots.slot(2)) {
				return pause(ctx, 5*time.Second)
			}
			return pause(ctx, 200*time.Millisecond)
		}
		a, b := c.start(scheduler.Config{}, onceSlow), c.start(scheduler.Config{}, onceSlow)
		time.Sleep(15 * time.Second)
		a.stop(t)
		b.stop(t)

		calls := c.calls("")
		require.Len(t, calls, 8)
		assertInTurn(t, calls)
		assert.WithinDuration(t, calls[2].ended, calls[3].began, 50*time.Millisecond)
		assert.WithinDuration(t, calls[3].ended, calls[4].began, 50*time.Millisecond)
		c.audit(slots)
	})
}

func TestCrowd(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		const nodes, jobs, slots = 18, 450, 2
		ctx := t.Context()
		key := func(i int) string { return fmt.Sprintf("group%d/%03d", i%9, i) }
		var deadlocks, steps atomic.Int64
		members := make([]member, nodes)
		for i := range members {
			members[i] = c.start(scheduler.Config{Workers: 10, Timing: scheduler.Timing{Lease: 30 * time.Second, CheckIn: 2 * time.Second, Poll: time.Second}}, nil)
			members[i].inject(func(_ context.Context, s step) error {
				if s.mode != jobstore.Write || s.name == begin || s.name == reply || steps.Add(1)%37 != 0 {
					return nil
				}
				if deadlocks.Add(1)%2 == 0 {
					return jobstore.ErrContended
				}
				return errRerun
			})
		}
		definitions := make([]scheduler.Job, jobs)
		for i := range definitions {
			definitions[i] = work.Job(key(i), "", scheduler.JobOptions{},
				scheduler.Trigger{Schedule: trigger.Every(time.Second).Repeat(slots - 1), Misfire: misfire.FireAll})
		}
		c.put(definitions...)

		persist := func(edit func() error) {
			err := edit()
			for ; err != nil; err = edit() {
				require.ErrorIs(t, err, jobstore.ErrContended)
			}
		}
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 20 {
			edited, paused := key(random.IntN(jobs)), key(random.IntN(jobs))
			persist(func() error { return errorOf(c.Jobs().Pause(ctx, paused, "")) })
			persist(func() error { return c.Jobs().Put(ctx, work.Job(edited, fmt.Sprint(i), scheduler.JobOptions{})) })
			time.Sleep(50 * time.Millisecond)
			persist(func() error { return c.Jobs().Resume(ctx, paused, scheduler.ResumeOptions{}) })
		}
		for done := 50; done <= jobs*slots; done += 50 { // a slow machine gets time for each part
			c.awaitCalls("", done)
		}
		c.AwaitRuns(jobs*slots, scheduler.RunSucceeded)
		for _, m := range members {
			m.heal()
			m.stop(t)
		}

		assert.Greater(t, deadlocks.Load(), int64(1))
		assert.Len(t, c.ListRuns(scheduler.RunFilter{}), jobs*slots)
		for i := range jobs {
			calls := c.calls(key(i))
			require.Len(t, calls, slots)
			assert.Equal(t, time.Second, calls[1].ScheduledAt.Sub(calls[0].ScheduledAt))
			assertInTurn(t, calls)
		}
	})
}

func errorOf[T any](_ T, err error) error { return err }

func TestClaimThatOutlastsTheDrain(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		a := c.start(scheduler.Config{Drain: time.Second}, func(ctx context.Context, _ *run) error {
			<-ctx.Done()
			time.Sleep(2 * time.Second) // winding up
			return context.Cause(ctx)
		})
		c.create(due("early"))
		c.awaitCalls("early", 1)
		slow := newGate(t)
		a.inject(func(_ context.Context, s step) error {
			if s.name == reply && s.claims() {
				slow.wait()
			}
			return nil
		})
		c.put(job("late", scheduler.JobOptions{AtMostOnce: true}, trigger.At(time.Now())))
		slow.awaitArrival()
		time.AfterFunc(2*time.Second, slow.open)
		a.stop(t)
		for _, call := range c.calls("") {
			assert.Error(t, call.ctx.Err(), "the handler of %s outlives its node", call.Trigger)
		}

		c.start(scheduler.Config{}, nil)
		c.AwaitRuns(2, scheduler.RunSucceeded)
		assert.Len(t, c.calls("late"), 1)
	})
}
