package schedulertest_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/scheduler/schedulertest"
	"github.com/quartzite/quartzite/trigger"
)

const day = 24 * time.Hour

type run = scheduler.Run[string]

var work = scheduler.NewKind[string]("work")

// daily declares the job "daily", at 02:00 UTC.
func daily(options scheduler.JobOptions, handle func(context.Context, *run) error) scheduler.Config {
	job := work.Job("daily", "", options, scheduler.Trigger{Schedule: trigger.Cron("0 2 * * *")})
	return scheduler.Config{
		Manifest: scheduler.Manifest{Name: "test", Jobs: []scheduler.Job{job}},
		Handlers: []scheduler.Handler{work.Handle(handle)},
	}
}

func taking(d time.Duration) func(context.Context, *run) error {
	return func(ctx context.Context, _ *run) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func states(c *schedulertest.Cluster) (states []scheduler.RunState) {
	for _, record := range c.History(scheduler.RunFilter{}) {
		states = append(states, record.State)
	}
	return states
}

// counting counts the calls to a store, which is what a cluster's real time goes on.
type counting struct {
	jobstore.Store
	calls *atomic.Int64
}

func (s counting) Do(ctx context.Context, access jobstore.Access, fn func(context.Context, jobstore.Tx) error) error {
	s.calls.Add(1)
	return s.Store.Do(ctx, access, fn)
}

func countInto(calls *atomic.Int64) func(jobstore.Store) jobstore.Store {
	return func(store jobstore.Store) jobstore.Store { return counting{store, calls} }
}

func TestAMonthOfADailyJobWithACrash(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, c *schedulertest.Cluster) {
		march := time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)
		c.AdvanceTo(march)
		config := daily(scheduler.JobOptions{}, func(ctx context.Context, r *run) error {
			if r.Attempt == 1 {
				assert.WithinDuration(t, r.ScheduledAt, time.Now(), 0)
			}
			return taking(2*time.Second)(ctx, r)
		})
		var calls atomic.Int64
		for range 3 {
			c.AddNode(config, countInto(&calls))
		}

		c.Advance(10*day + 2*time.Hour + time.Second)
		crashed := c.Owner("daily")
		crashed.Crash()
		c.AdvanceTo(march.AddDate(0, 1, 0))

		succeeded := c.History(scheduler.RunFilter{States: []scheduler.RunState{scheduler.RunSucceeded}})
		require.Len(t, succeeded, 31)
		for i, record := range succeeded {
			assert.Equal(t, march.AddDate(0, 0, i).Add(2*time.Hour), record.ScheduledAt)
		}
		attempts, err := c.Runs().Attempts(t.Context(), succeeded[10].FireID)
		require.NoError(t, err)
		require.Len(t, attempts, 2)
		assert.Equal(t, scheduler.RunRecovered, attempts[0].State)
		assert.Equal(t, crashed.ID(), attempts[0].Node)
		assert.NotEqual(t, crashed.ID(), attempts[1].Node)
		assert.Len(t, states(c), 32)
		assert.Less(t, calls.Load(), int64(5000), "idle time was not skipped")
	})
}

func TestSkippedTimeLooksLikeNoOutage(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, c *schedulertest.Cluster) {
		var mu sync.Mutex
		var heard []scheduler.Event
		var log bytes.Buffer
		config := daily(scheduler.JobOptions{}, taking(time.Minute))
		config.Labels = []string{"eu"}
		config.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
		config.Listeners = []scheduler.Listener{func(event scheduler.Event) {
			switch event.(type) {
			case scheduler.NodeChanged, scheduler.LoopFailed:
				mu.Lock()
				defer mu.Unlock()
				heard = append(heard, event)
			}
		}}
		first, second := c.AddNode(config), c.AddNode(config)
		c.Advance(3 * day)

		assert.Equal(t, []scheduler.Event{
			scheduler.NodeChanged{Node: first.ID(), State: scheduler.NodeRunning},
			scheduler.NodeChanged{Node: second.ID(), State: scheduler.NodeRunning},
		}, heard)
		assert.Empty(t, log.String())
		assert.NoError(t, first.Health().Err)
		status, err := c.Status(t.Context())
		require.NoError(t, err)
		assert.Empty(t, status.Problems)
	})
}

func TestALongHandlerKeepsItsRun(t *testing.T) {
	for name, options := range map[string]scheduler.JobOptions{
		"default": {}, "at most once": {AtMostOnce: true}, "impatient": {Patience: 30 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			schedulertest.Test(t, func(t *testing.T, c *schedulertest.Cluster) {
				var calls atomic.Int64
				for range 2 {
					c.AddNode(daily(options, taking(20*time.Minute)), countInto(&calls))
				}
				c.Advance(day)
				history := c.History(scheduler.RunFilter{})
				require.Equal(t, []scheduler.RunState{scheduler.RunSucceeded}, states(c))
				assert.Equal(t, 20*time.Minute, history[0].EndedAt.Sub(history[0].ScheduledAt))
				assert.Less(t, calls.Load(), int64(4000), "the handler's sleep was not skipped")
			})
		})
	}
}

func TestTimeoutsAndRetriesFollowTheClock(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, c *schedulertest.Cluster) {
		c.AddNode(daily(scheduler.JobOptions{Timeout: 10 * time.Minute, MaxAttempts: 2, Backoff: 30 * time.Minute}, taking(day)))
		c.Advance(day)
		history := c.History(scheduler.RunFilter{})
		require.Equal(t, []scheduler.RunState{scheduler.RunRetried, scheduler.RunFailed}, states(c))
		assert.Equal(t, 10*time.Minute, history[0].EndedAt.Sub(history[0].StartedAt))
		assert.WithinRange(t, history[1].DueAt, history[0].EndedAt.Add(30*time.Minute), history[0].EndedAt.Add(33*time.Minute))
		assert.Equal(t, history[1].DueAt, history[1].StartedAt)
	})
}

func TestACutOffNodeLosesItsRunAndRejoins(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, c *schedulertest.Cluster) {
		causes := make(chan error, 2)
		config := daily(scheduler.JobOptions{}, func(ctx context.Context, r *run) error {
			err := taking(time.Minute)(ctx, r)
			causes <- err
			return err
		})
		c.AddNode(config)
		c.AddNode(config)
		c.Advance(2*time.Hour + time.Second)
		owner := c.Owner("daily")
		owner.CutOff()
		c.Advance(time.Hour)
		assert.ErrorIs(t, <-causes, scheduler.ErrNoContact)
		assert.Error(t, owner.Health().Err)

		owner.Reconnect()
		c.Advance(time.Hour)
		assert.NoError(t, owner.Health().Err)
		assert.Equal(t, []scheduler.RunState{scheduler.RunRecovered, scheduler.RunSucceeded}, states(c))
	})
}

func TestStopDrainsAndDowntimeMisfires(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, c *schedulertest.Cluster) {
		config := daily(scheduler.JobOptions{}, taking(10*time.Second))
		node := c.AddNode(config)
		c.Advance(2 * time.Hour)
		require.NoError(t, node.Stop())
		assert.Equal(t, []scheduler.RunState{scheduler.RunSucceeded}, states(c))

		c.Advance(365*day + time.Hour)
		c.AddNode(config)
		c.Advance(time.Minute)
		assert.Len(t, states(c), 2)
		missed, err := scheduler.Collect(c.Misfires().List(t.Context(), scheduler.MisfireFilter{}))
		require.NoError(t, err)
		require.Len(t, missed, 1)
		assert.EqualValues(t, 364, missed[0].Count)
	})
}

func TestAHandlersTransactionEndsWithItsNode(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, c *schedulertest.Cluster) {
		_, err := c.DB.Exec(`CREATE TABLE effects (attempt INTEGER)`)
		require.NoError(t, err)
		inTransaction := make(chan string)
		config := daily(scheduler.JobOptions{}, func(ctx context.Context, r *run) error {
			tx, err := c.DB.BeginTx(ctx, nil)
			if err != nil {
				return err
			}
			defer tx.Rollback()
			if _, err := tx.Exec(`INSERT INTO effects VALUES (?)`, r.Attempt); err != nil {
				return err
			}
			if r.Attempt == 1 {
				inTransaction <- r.Node
				<-ctx.Done()
				assert.ErrorIs(t, context.Cause(ctx), schedulertest.ErrCrashed)
			}
			if err := r.Complete(ctx, sqlitestore.Tx(tx)); err != nil {
				return err
			}
			return tx.Commit()
		})
		nodes := map[string]*schedulertest.Node{}
		for range 2 {
			node := c.AddNode(config)
			nodes[node.ID()] = node
		}
		go func() { nodes[<-inTransaction].Crash() }()
		c.Advance(day)

		var attempts string
		require.NoError(t, c.DB.QueryRow(`SELECT group_concat(attempt) FROM effects`).Scan(&attempts))
		assert.Equal(t, "2", attempts)
		assert.Equal(t, []scheduler.RunState{scheduler.RunRecovered, scheduler.RunSucceeded}, states(c))
	})
}

func TestAClientCallCutsASkipShort(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, c *schedulertest.Cluster) {
		c.AddNode(scheduler.Config{Handlers: []scheduler.Handler{work.Handle(taking(0))}})
		time.AfterFunc(5*day, func() {
			assert.NoError(t, c.Triggers().Create(t.Context(), work.Trigger("now", "", trigger.At(time.Now()))))
		})
		c.Advance(30 * day)
		history := c.History(scheduler.RunFilter{})
		require.Equal(t, []scheduler.RunState{scheduler.RunSucceeded}, states(c))
		assert.WithinDuration(t, history[0].ScheduledAt, history[0].StartedAt, 250*time.Millisecond)
	})
}

func TestWorkThatNoNodeTakesIsSkippedToo(t *testing.T) {
	schedulertest.Test(t, func(t *testing.T, c *schedulertest.Cluster) {
		var calls atomic.Int64
		c.AddNode(daily(scheduler.JobOptions{}, taking(0)), countInto(&calls))
		other := scheduler.NewKind[string]("other")
		require.NoError(t, c.Triggers().Create(t.Context(), other.Trigger("other", "", trigger.Every(time.Second))))
		c.Advance(3 * day)
		assert.Len(t, states(c), 3)
		assert.Less(t, calls.Load(), int64(1000))
	})
}

func TestNewRunCallsAHandlerDirectly(t *testing.T) {
	type args struct {
		Kept string
		lost string
	}
	count := func(ctx context.Context, r *scheduler.Run[args]) error {
		state := scheduler.StateOf[int](r)
		n, err := state.Load(ctx)
		if n == 1 {
			return scheduler.Snooze(time.Minute)
		}
		return errors.Join(err, state.Save(ctx, n+1))
	}
	kind := scheduler.NewKind[args]("count")
	r := schedulertest.NewRun(t, kind, args{Kept: "a", lost: "b"})
	assert.Equal(t, args{Kept: "a"}, r.Args)
	assert.NotEqual(t, r.FireID, schedulertest.NewRun(t, kind, args{}).FireID)
	assert.Equal(t, scheduler.RunSucceeded, scheduler.OutcomeOf(count(t.Context(), r)))
	assert.Equal(t, scheduler.RunSnoozed, scheduler.OutcomeOf(count(t.Context(), r)))
}
