package scenario

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

func TestLongOutage(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		const seconds = 365 * 24 * 60 * 60
		first := time.Now().UTC()
		c.create(work.Trigger("rate", "", trigger.Every(time.Second)), work.Trigger("cron", "", trigger.Cron("* * * * * ?")))
		time.Sleep(seconds*time.Second + 200*time.Millisecond)
		back := time.Now()
		c.start(scheduler.Config{}, nil)
		time.Sleep(2 * time.Second)

		last := first.Add(seconds * time.Second)
		for _, key := range []string{"rate", "cron"} {
			calls := c.calls(key)
			require.Equal(t, []time.Time{last, last.Add(time.Second), last.Add(2 * time.Second)}, slotsOf(calls), key)
			assert.WithinDuration(t, back, calls[0].began, prompt)
			assert.EqualValues(t, seconds, calls[0].Missed)
			assert.Equal(t, seconds, c.missed(scheduler.MisfireFilter{Trigger: key}))
		}
	})
}

func TestBacklogBehindTheScanner(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		const count, workers, length = 1000, 10, 2 * time.Second
		c.create(manyDue("", count)...)
		c.start(scheduler.Config{Workers: workers}, func(ctx context.Context, _ *run) error { return pause(ctx, length) })
		time.Sleep(count/workers*length + time.Second)

		assert.Len(t, c.ListRuns(scheduler.RunFilter{States: []scheduler.RunState{scheduler.RunSucceeded}}), count)
		assert.Len(t, c.calls(""), count)
		assert.Empty(t, c.misfires(scheduler.MisfireFilter{}))
	})
}

func TestFloodOnWaking(t *testing.T) {
	// A node of another kind stays up in one case, so that the scanner has been at the triggers meanwhile.
	for name, scanned := range map[string]bool{"cluster down": false, "scanner up": true} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, c *cluster) {
				const slots = 721
				policies := map[misfire.Policy]int{misfire.Skip: 0, misfire.FireOnce: 1, misfire.FireLast(3): 3}
				grids := map[misfire.Policy]grid{}
				for policy := range policies {
					every := work.Trigger(policy.String(), "", trigger.Every(5*time.Second))
					every.Misfire = policy
					c.create(every)
					grids[policy] = c.gridOf(every.Key)
				}
				if scanned {
					time.Sleep(time.Hour - 2*time.Minute)
					c.start(scheduler.Config{Handlers: []scheduler.Handler{}}, nil)
					time.Sleep(2 * time.Minute)
				} else {
					time.Sleep(time.Hour)
				}
				time.Sleep(time.Second)
				node := c.start(scheduler.Config{}, nil)
				time.Sleep(3 * time.Second)
				for policy, runs := range policies {
					assert.Len(t, c.calls(policy.String()), runs, policy)
					assert.Equal(t, slots-runs, c.missed(scheduler.MisfireFilter{Trigger: policy.String()}), policy)
				}
				time.Sleep(5 * time.Second)
				node.stop(t)
				for policy, runs := range policies {
					assert.Len(t, c.calls(policy.String()), runs+1, policy)
					c.audit(grids[policy])
				}
			})
		})
	}
}

func TestWhichSlotWasIt(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		midnight := instant(t, "2027-03-08T23:00:00Z")
		sleepUntil(midnight.Add(-time.Hour))
		c.put(job("daily", scheduler.JobOptions{}, trigger.Cron("0 0 * * *").In("Europe/Berlin")))
		sleepUntil(midnight.Add(9 * time.Hour))

		// The first attempt fails, the second is handed back, and the third loses its node.
		first := c.start(scheduler.Config{}, func(ctx context.Context, r *run) error {
			if r.Attempt == 1 {
				return errors.New("try again")
			}
			return pause(ctx, time.Hour)
		})
		c.awaitCalls("", 2)
		first.stop(t)
		second := c.start(scheduler.Config{}, func(ctx context.Context, _ *run) error { return pause(ctx, time.Hour) })
		c.awaitCalls("", 3)
		second.inject(unreachable)
		c.start(scheduler.Config{}, nil)
		c.awaitCalls("", 4)
		done := c.AwaitRuns(1, scheduler.RunSucceeded)[0]

		assert.Equal(t, []scheduler.RunState{scheduler.RunRetried, scheduler.RunHandedBack, scheduler.RunRecovered, scheduler.RunSucceeded}, c.outcomes(done.FireID))
		for _, call := range c.calls("") {
			assert.Equal(t, "2027-03-09T00:00:00+01:00", call.ScheduledAt.Format(time.RFC3339))
		}
	})
}

func TestBurstOnResume(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		ctx, keys := t.Context(), []string{"trigger", "job", "group/"}
		var grids []grid
		for _, key := range keys {
			c.put(work.Job(key, "", scheduler.JobOptions{}, scheduler.Trigger{Schedule: trigger.Every(5 * time.Second), Misfire: misfire.Skip}))
			grids = append(grids, c.gridOf(key))
		}
		node := c.start(scheduler.Config{}, nil)
		time.Sleep(time.Second)
		require.NoError(t, errors.Join(errorOf(c.Triggers().Pause(ctx, keys[0], "")), errorOf(c.Jobs().Pause(ctx, keys[1], "")), errorOf(c.Groups().Pause(ctx, keys[2], ""))))
		time.Sleep(20 * time.Second)
		var usual scheduler.ResumeOptions
		require.NoError(t, errors.Join(c.Triggers().Resume(ctx, keys[0], usual), c.Jobs().Resume(ctx, keys[1], usual), c.Groups().Resume(ctx, keys[2], usual)))
		time.Sleep(5 * time.Second)
		node.stop(t)
		for _, slots := range grids {
			assert.Equal(t, []time.Time{slots.first, slots.slot(5)}, slotsOf(c.calls(slots.key)), slots.key)
			assert.Equal(t, 4, c.missed(scheduler.MisfireFilter{Trigger: slots.key, Reason: scheduler.MisfirePaused}), slots.key)
			c.audit(slots)
		}
	})
}

func TestStickyGroupPause(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		c.start(scheduler.Config{Workers: 1}, nil)
		require.NoError(t, errorOf(c.Groups().Pause(t.Context(), "group/", "")))
		c.create(due("group/first"))
		// These come later in the same queue, and only look like members.
		c.create(due("Group/outside"), due("group_outside"))
		c.AwaitRuns(2, scheduler.RunSucceeded)
		assert.Empty(t, c.calls("group/"))
		assert.Equal(t, scheduler.TriggerPaused, c.status("group/first").State)

		require.NoError(t, c.Groups().Resume(t.Context(), "group/", scheduler.ResumeOptions{}))
		c.create(due("group/second"))
		c.awaitCalls("group/", 2)
	})
}

func TestSilentSkips(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		const count = 150
		running := newGate(t)
		c.start(scheduler.Config{Workers: 5, Timing: scheduler.Timing{Lease: lease}}, running.body)
		triggers := manyDue("", count)
		for i := range triggers {
			triggers[i].Misfire, triggers[i].MisfireThreshold = misfire.Skip, time.Second
		}
		c.create(triggers...)
		time.Sleep(2 * time.Second)
		running.open()

		var succeeded, missed int
		rig.Until(t, "every slot has a record", func() bool {
			succeeded = len(c.ListRuns(scheduler.RunFilter{States: []scheduler.RunState{scheduler.RunSucceeded}}))
			missed = c.missed(scheduler.MisfireFilter{Reason: scheduler.MisfireLate})
			return succeeded+missed >= count
		})
		assert.Equal(t, count, succeeded+missed)
		assert.Len(t, c.calls(""), succeeded)
		assert.GreaterOrEqual(t, missed, count-5)
	})
}
