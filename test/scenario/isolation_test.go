package scenario

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

func manyDue(prefix string, n int) []scheduler.Trigger {
	triggers := make([]scheduler.Trigger, n)
	for i := range triggers {
		triggers[i] = due(fmt.Sprint(prefix, i))
	}
	return triggers
}

func TestOneCorruptRow(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		damage := map[string]struct{ statement, reason string }{
			"bad/schedule": {`UPDATE quartz_triggers SET schedule = 'whenever' WHERE trigger_key = 'bad/schedule'`, "has 1 field"},
			"bad/options":  {`UPDATE quartz_triggers SET spec = '{' WHERE trigger_key = 'bad/options'`, "JSON"},
			"bad/calendar": {`UPDATE quartz_triggers SET calendar = 'lunar' WHERE trigger_key = 'bad/calendar'`, "lunar"},
			"bad/job":      {`UPDATE quartz_jobs SET spec = '{' WHERE job_key = 'bad/job'`, "JSON"},
			"bad/orphan":   {`DELETE FROM quartz_jobs WHERE job_key = 'bad/orphan'`, "not found"},
		}
		var definitions []scheduler.Job
		for key, harm := range damage {
			definitions = append(definitions, job(key, scheduler.JobOptions{}, trigger.At(time.Now().Add(-time.Hour))))
			c.put(definitions[len(definitions)-1])
			c.exec(harm.statement)
		}
		c.create(manyDue("good/", 19)...)
		c.start(scheduler.Config{Workers: 1, Timing: scheduler.Timing{Lease: lease}}, nil)
		c.awaitCalls("good/", 19)
		for key, harm := range damage {
			status := c.status(key)
			assert.Equal(t, scheduler.TriggerBroken, status.State, key)
			assert.Contains(t, status.Problem, harm.reason)
		}
		status, err := c.Status(t.Context())
		require.NoError(t, err)
		assert.False(t, status.Healthy)
		assert.Empty(t, c.calls("bad/"))

		c.put(definitions...) // the cure needs no SQL
		c.awaitCalls("bad/", len(damage))
	})
}

// A batch of large arguments can take longer than a node gives one transaction.
func TestBatchTooSlowToAcquire(t *testing.T) {
	simulate(t, func(_ *testing.T, c *cluster) {
		c.start(scheduler.Config{}, func(ctx context.Context, _ *run) error { return pause(ctx, time.Hour) }).inject(func(_ context.Context, s step) error {
			if s.name == "Runs.Insert" && s.rows > 20 {
				return context.DeadlineExceeded
			}
			return nil
		})
		c.create(manyDue("", 100)...)
		c.awaitCalls("", 100)
	})
}

// A restore from a backup can leave a trigger at a slot whose run is still open, so that its insert is refused.
func TestRowThatCannotBeAcquired(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		other, running := scheduler.NewKind[string]("other"), newGate(t)
		c.put(job("restored", scheduler.JobOptions{Overlap: scheduler.OverlapAllow}, trigger.Every(time.Hour)))
		c.start(scheduler.Config{Handlers: []scheduler.Handler{c.handler(work, running.body), c.handler(other, nil)}}, nil)
		running.awaitArrival()
		c.exec(`UPDATE quartz_triggers SET due = last_slot, next_slot = last_slot`)

		c.create(append(manyDue("same/", 10), other.Trigger("other", "", trigger.At(time.Now())))...)
		c.awaitCalls("other", 1)
		c.awaitCalls("same/", 10)
		assert.Len(t, c.calls("restored"), 1)
	})
}

func TestLockedRunHoldsUpNoOtherResult(t *testing.T) {
	onServers(t, func(t *testing.T, c *cluster) {
		running := newGate(t)
		c.create(due("locked"))
		a := c.start(scheduler.Config{}, running.body)
		fireID := c.awaitCalls("", 1)[0].FireID
		tx, err := c.DB.SQL(t).BeginTx(t.Context(), nil)
		require.NoError(t, err)
		defer tx.Rollback()
		require.NoError(t, c.WithTx(c.Tx(tx)).Runs().Cancel(t.Context(), fireID))

		// A removal that is never followed by a next step has waited for the lock, and every other result with it.
		var waits atomic.Int64
		a.inject(func(_ context.Context, s step) error {
			if s.mode == jobstore.Write && s.name == "Runs.Remove" {
				waits.Add(1)
			} else if len(s.before) > 0 && s.before[len(s.before)-1] == "Runs.Remove" {
				waits.Add(-1)
			}
			return nil
		})
		running.open()
		c.create(work.Trigger("other", "", trigger.FixedDelay(10*time.Millisecond)))
		c.AwaitRuns(8, scheduler.RunSucceeded)
		require.NoError(t, tx.Rollback())
		rig.Until(t, "the result is stored", func() bool { return c.outcomes(fireID)[0] == scheduler.RunSucceeded })
		a.stop(t)
		assert.LessOrEqual(t, waits.Load(), int64(1))
	})
}

// A shard whose notes are lost ends without counting its firing down.
func TestFiringWithACorruptShardCanBeAbandoned(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		running := newGate(t)
		c.put(job("sharded", scheduler.JobOptions{Shards: 2}, trigger.At(time.Now())))
		c.start(scheduler.Config{}, running.body)
		whole := c.awaitCalls("", 2)[0].Parent
		c.exec(`UPDATE quartz_runs SET notes = '{' WHERE notes LIKE '%part_of%'`)
		running.open()
		c.AwaitRuns(2, scheduler.RunSucceeded)

		require.NoError(t, c.Runs().Abandon(t.Context(), whole))
		assert.True(t, c.outcomes(whole)[0].IsFinal())
	})
}
