package scenario

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/trigger"
)

func manifest(jobs ...scheduler.Job) scheduler.Manifest {
	return scheduler.Manifest{Name: "app", Jobs: jobs}
}

func TestLastSlot(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		slot := instant(t, "2027-08-19T20:00:00Z")
		sleepUntil(slot.Add(-time.Second))
		declare := func(description string) scheduler.Config {
			options := scheduler.JobOptions{Description: description}
			return scheduler.Config{Manifest: manifest(job("cron", options, trigger.Cron("0 0 20 19 8 ? 2027")), job("one-off", options, trigger.At(slot)))}
		}
		// Restarts: inside the slot's second, inside the threshold, with an edit, after a retirement, and a year on.
		for _, life := range []struct {
			config scheduler.Config
			down   time.Duration
		}{{declare(""), 0}, {declare(""), 0}, {declare(""), time.Hour}, {declare("edited"), 0}, {scheduler.Config{Manifest: manifest()}, 0}, {declare(""), 365 * day}, {declare(""), 0}} {
			node := c.start(life.config, nil)
			time.Sleep(1100 * time.Millisecond)
			node.stop(t)
			time.Sleep(life.down)
		}
		for _, key := range []string{"cron", "one-off"} {
			assert.Equal(t, []time.Time{slot}, slotsOf(c.calls(key)))
			assert.Equal(t, scheduler.TriggerEnded, c.status(key).State)
		}
		assert.Empty(t, c.misfires(scheduler.MisfireFilter{}))
	})
}

func TestRollingDeploy(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		y := scheduler.NewKind[string]("y")
		x := job("x", scheduler.JobOptions{}, trigger.Every(10*time.Second))
		newer := scheduler.Config{
			Handlers: []scheduler.Handler{c.handler(work, nil), c.handler(y, nil)},
			Manifest: manifest(x, y.Job("y/declared", "", scheduler.JobOptions{}, scheduler.Trigger{Schedule: trigger.Every(10 * time.Second)})),
		}
		c.start(scheduler.Config{Manifest: manifest(x)}, nil)
		b := c.start(newer, nil)
		c.awaitCalls("y/declared", 1)
		b.stop(t)
		c.create(y.Trigger("y/one-off", "", trigger.At(time.Now())), y.Trigger("y/recurring", "", trigger.Every(10*time.Second)))

		time.Sleep(75 * time.Second)
		assert.Len(t, c.calls("x"), 8)
		assert.Len(t, c.ListRuns(scheduler.RunFilter{Kind: "y"}), 1)
		explanation, err := c.Triggers().Explain(t.Context(), "y/one-off", time.Time{})
		require.NoError(t, err)
		assert.Equal(t, scheduler.CauseNoNode, explanation.Cause)
		status, err := c.Status(t.Context())
		require.NoError(t, err)
		assert.Regexp(t, `(?i)no .*node handles .*"?y`, fmt.Sprint(status.Problems))

		c.start(newer, nil)
		time.Sleep(time.Second)
		assert.Len(t, c.calls("y/one-off"), 1)
		assert.Len(t, c.calls("y/recurring"), 1)
		assert.Len(t, c.calls("y/declared"), 2)
	})
}

func TestKindChangedWhileRunning(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		renamed, every := scheduler.NewKind[string]("renamed"), trigger.Every(10*time.Second)
		old := c.start(scheduler.Config{Manifest: manifest(job("job", scheduler.JobOptions{}, every))},
			func(ctx context.Context, _ *run) error { return pause(ctx, time.Hour) })
		c.awaitCalls("", 1)
		c.start(scheduler.Config{
			Handlers: []scheduler.Handler{c.handler(renamed, nil)},
			Manifest: manifest(renamed.Job("job", "", scheduler.JobOptions{}, scheduler.Trigger{Schedule: every})),
		}, nil)
		old.stop(t) // which hands back a run that no node can take
		time.Sleep(15 * time.Second)
		assert.Equal(t, renamed.Name(), c.AwaitRuns(1, scheduler.RunSucceeded)[0].Kind)
	})
}

func TestTwoManifestsShareAKind(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		names := []string{"billing", "search"}
		for _, name := range names {
			c.start(scheduler.Config{
				Name:     name,
				Handlers: []scheduler.Handler{c.handler(work, nil).With(scheduler.HandlerOptions{DeclaredOnly: true})},
				Manifest: scheduler.Manifest{Name: name, Jobs: []scheduler.Job{job(name, scheduler.JobOptions{}, trigger.Every(time.Second))}},
			}, nil)
		}
		for _, name := range names {
			for _, call := range c.awaitCalls(name, 10) {
				assert.Contains(t, call.Node, name)
				require.WithinDuration(t, call.ScheduledAt, call.began, prompt)
			}
		}
	})
}

func TestOldStartTime(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		monday := instant(t, "2027-03-08T09:00:00Z")
		sleepUntil(monday.Add(-time.Hour))
		weekly := scheduler.Trigger{Schedule: trigger.Cron("0 0 9 ? * MON"), Start: monday.AddDate(0, -1, 0)}
		define := func(key, args string) scheduler.Job { return work.Job(key, args, scheduler.JobOptions{}, weekly) }
		c.put(define("same", ""), define("edited", ""), define("re-added", ""))
		node := c.start(scheduler.Config{Timing: drowsy, Manifest: manifest(define("declared", ""))}, nil)
		time.Sleep(2 * day)
		node.stop(t)

		require.NoError(t, errorOf(c.Jobs().Delete(t.Context(), "re-added")))
		c.put(define("same", ""), define("re-added", ""))
		weekly.Start = weekly.Start.Add(-day)
		c.put(define("edited", "new"))
		c.start(scheduler.Config{Timing: drowsy, Manifest: manifest(define("declared", ""))}, nil)
		time.Sleep(6 * day)
		for _, key := range []string{"same", "edited", "re-added", "declared"} {
			assert.Equal(t, []time.Time{monday, monday.Add(7 * day)}, slotsOf(c.calls(key)), key)
		}
		assert.Empty(t, c.misfires(scheduler.MisfireFilter{}))
	})
}

func TestUpdateLosesARun(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		slot := time.Now().Add(time.Hour).Truncate(time.Hour).UTC()
		define := func(key, args string) scheduler.Trigger {
			jittered := work.Trigger(key, args, trigger.Cron("0 * * * *"))
			jittered.Jitter = 30 * time.Minute
			return jittered
		}
		time.Sleep(time.Minute)
		c.create(define("identical", ""), define("edited", ""))
		c.start(scheduler.Config{Timing: drowsy}, nil)
		sleepUntil(slot.Add(time.Second))
		require.Empty(t, c.calls(""))
		require.NoError(t, c.Triggers().Put(t.Context(), define("identical", ""), define("edited", "new")))
		time.Sleep(31 * time.Minute)
		assert.Equal(t, []time.Time{slot, slot}, slotsOf(c.calls("")))
	})
}

func TestChangedSchedule(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		sleepUntil(instant(t, "2027-03-08T10:01:00Z"))
		define := func(key, expression string) scheduler.Job {
			return job(key, scheduler.JobOptions{}, trigger.Cron(expression))
		}
		unhurried := scheduler.Timing{Lease: time.Minute, CheckIn: 15 * time.Second, Poll: 15 * time.Second}
		c.put(define("stored", "0 0 * * *"))
		c.start(scheduler.Config{Timing: unhurried, Manifest: manifest(define("declared", "0 0 * * *"))}, nil)
		time.Sleep(time.Minute)

		c.put(define("stored", "*/5 * * * *"))
		c.start(scheduler.Config{Timing: unhurried, Manifest: manifest(define("declared", "*/5 * * * *"))}, nil)
		time.Sleep(9 * time.Minute)
		for _, key := range []string{"stored", "declared"} {
			assert.Equal(t, []time.Time{instant(t, "2027-03-08T10:05:00Z"), instant(t, "2027-03-08T10:10:00Z")}, slotsOf(c.calls(key)), key)
		}
	})
}
