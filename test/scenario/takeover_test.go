package scenario

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/mysqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/pgstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
	"github.com/quartzite/quartzite/misfire"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

func TestLiveNodePresumedDead(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		var log logbook
		onA, onB, saved := newGate(t), newGate(t), make(chan error, 2)
		c.put(job("job", scheduler.JobOptions{}, trigger.Every(time.Hour)))
		a := c.start(scheduler.Config{Timing: mortal, Logger: log.logger()}, onA.body)
		first := c.awaitCalls("", 1)[0]
		a.inject(unreachable)

		b := c.start(scheduler.Config{}, func(context.Context, *run) error {
			saved <- context.Cause(first.ctx)
			onB.wait()
			return nil
		})
		require.ErrorIs(t, rig.Receive(t, saved), scheduler.ErrNoContact, "A's handler is cancelled before B's starts")
		second := c.calls("")[1]
		assert.Equal(t, first.FireID, second.FireID)
		assert.Greater(t, second.Token, first.Token)

		onA.open()
		rig.Until(t, "A's handler has returned", func() bool { return a.Health().Busy == 0 })
		a.heal()
		rig.Until(t, "A's result is rejected", func() bool { return len(log.containing("rejected")) > 0 })
		assert.ErrorIs(t, scheduler.StateOf[int](&run{RunInfo: first.RunInfo}).Save(t.Context(), 1), scheduler.ErrFenced)
		assert.Equal(t, []scheduler.RunState{scheduler.RunRecovered, scheduler.RunRunning}, c.outcomes(first.FireID))

		onB.open()
		assert.Equal(t, b.ID(), c.AwaitRuns(1, scheduler.RunSucceeded)[0].Node)
		b.stop(t)
		c.create(due("afterwards"))
		assert.Equal(t, a.ID(), c.awaitCalls("afterwards", 1)[0].Node)
	})
}

func fromDB(t *testing.T, engine dbtest.Engine, pool *sql.DB) jobstore.Store {
	t.Helper()
	from := mysqlstore.FromDB
	switch engine {
	case dbtest.Postgres:
		from = pgstore.FromDB
	case dbtest.SQLite:
		from = sqlitestore.FromDB
	}
	store, err := from(pool)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

func TestBusyNodePresumedDead(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		const workers = 5
		pool, store, options := c.DB.SQL(t), c.connect(), scheduler.JobOptions{}
		pool.SetMaxOpenConns(workers)
		if !c.fake { // SQLite's check-ins would share the pool, as its FromDB says
			store = &faultyStore{Store: fromDB(t, c.DB.Engine, pool)}
			options.Patience = 2 * rig.Patience // a stall of the machine is no takeover, and starved check-ins still fail the test
		}
		for i := range workers {
			c.put(job(strconv.Itoa(i), options, trigger.At(time.Now())))
		}
		started, exhausted := newGate(t), newGate(t)
		a := c.startOn(store, scheduler.Config{Workers: workers, Timing: mortal}, func(ctx context.Context, _ *run) error {
			started.wait()
			conn, err := pool.Conn(ctx)
			if err != nil {
				return err
			}
			exhausted.wait()
			return conn.Close()
		})
		c.awaitCalls("", workers)
		c.start(scheduler.Config{}, nil)
		started.open()
		rig.Until(t, "the pool is exhausted", func() bool { return pool.Stats().InUse == workers })

		end := time.Now().Add(3 * mortal.Lease)
		sleepUntil(end)
		rig.Until(t, "A checks in", func() bool {
			info, err := c.Nodes().Get(t.Context(), a.ID())
			return err == nil && info.CheckedInAt.After(end)
		})
		exhausted.open()
		c.AwaitRuns(workers, scheduler.RunSucceeded)
		assert.Len(t, c.ListRuns(scheduler.RunFilter{}), workers)
		for _, call := range c.calls("") {
			assert.Equal(t, a.ID(), call.Node)
			assert.NoError(t, call.cause)
		}
	})
}

func TestWorkBeforeCheckIn(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		a := c.start(scheduler.Config{}, nil)
		a.inject(unreachable)
		time.Sleep(2 * lease)
		c.create(due("waiting"))
		a.inject(func(_ context.Context, s step) error {
			assert.False(t, s.claims())
			if s.mode == jobstore.Reserved {
				return errInjected
			}
			return nil
		})
		time.Sleep(3 * lease)
		assert.Empty(t, c.ListRuns(scheduler.RunFilter{}))
		assert.ErrorIs(t, a.Health().Err, errInjected)

		a.heal()
		time.Sleep(lease)
		assert.Len(t, c.calls(""), 1)
		assert.NoError(t, a.Health().Err)
	})
}

func TestSlowRecovery(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		first, second, recovering := newGate(t), newGate(t), newGate(t)
		c.put(job("job", scheduler.JobOptions{}, trigger.Every(300*time.Millisecond)))
		slots := c.gridOf("job")
		owner := c.start(scheduler.Config{Timing: mortal}, func(ctx context.Context, r *run) error {
			if r.ScheduledAt.Equal(slots.first) {
				return first.body(ctx, r)
			}
			return second.body(ctx, r)
		})
		first.awaitArrival()
		store := c.connect()
		store.inject(func(_ context.Context, s step) error {
			if s.name == disconnect {
				recovering.wait()
			}
			return nil
		})
		c.startOn(store, scheduler.Config{Handlers: []scheduler.Handler{}}, nil)
		owner.inject(unreachable)
		recovering.awaitArrival()

		owner.heal()
		first.open()
		second.awaitArrival()
		owner.inject(unreachable)
		died := time.Now()
		recovering.open()

		heir := c.start(scheduler.Config{}, nil)
		calls := c.awaitCalls("", 5)
		heir.stop(t)
		second.open()
		assert.Equal(t, []scheduler.RunState{scheduler.RunSucceeded}, c.outcomes(calls[0].FireID))
		assert.Equal(t, []scheduler.RunState{scheduler.RunRecovered, scheduler.RunSucceeded}, c.outcomes(calls[1].FireID))
		if c.fake {
			assert.GreaterOrEqual(t, calls[2].began.Sub(died), mortal.Lease-mortal.CheckIn, "an old sighting condemns no new run")
		}
		c.audit(slots)
	})
}

func TestAbruptStop(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		var grids []grid
		for _, overlap := range []scheduler.Overlap{scheduler.OverlapWait, scheduler.OverlapAllow} {
			c.put(work.Job(string(overlap), "", scheduler.JobOptions{Overlap: overlap},
				scheduler.Trigger{Schedule: trigger.Every(100 * time.Millisecond), Misfire: misfire.FireAll}))
			grids = append(grids, c.gridOf(string(overlap)))
		}
		random := rand.New(rand.NewPCG(3, 4))
		for range 10 {
			victim := c.start(scheduler.Config{Timing: scheduler.Timing{Lease: time.Second, CheckIn: 200 * time.Millisecond}},
				func(ctx context.Context, _ *run) error { return pause(ctx, 20*time.Millisecond) })
			var left atomic.Int64
			left.Store(1 + random.Int64N(50))
			victim.inject(func(_ context.Context, s step) error {
				if s.mode == jobstore.Write {
					left.Add(-1)
				}
				if left.Load() <= 0 {
					return errInjected
				}
				return nil
			})
			rig.Until(t, "the node has died", func() bool { return left.Load() <= 0 })
			go victim.Stop() //nolint:errcheck // it cannot store its results
		}
		survivor := c.start(scheduler.Config{}, nil)
		rig.Until(t, "the dead are gone", func() bool {
			nodes, err := c.Nodes().List(t.Context())
			return err == nil && len(nodes) == 1
		})
		for _, slots := range grids {
			c.awaitMoreCalls(slots.key)
		}
		survivor.stop(t)
		assert.Empty(t, c.misfires(scheduler.MisfireFilter{}))
		for _, slots := range grids {
			c.audit(slots)
		}
	})
}

func TestFrozenLockHolder(t *testing.T) {
	onServers(t, func(t *testing.T, c *cluster) {
		frozen, stillHolds := newGate(t), make(chan struct{})
		var isFrozen atomic.Bool
		a := c.start(scheduler.Config{Timing: mortal}, nil)
		a.inject(func(ctx context.Context, s step) error {
			if s.name == commit && s.claims() && !isFrozen.Swap(true) {
				frozen.reach()
				// The transaction stays busy, so that no timeout of the server's ends it.
				for errorOf(s.tx.Nodes().All(context.WithoutCancel(ctx))) == nil && pause(t.Context(), 100*time.Millisecond) == nil {
					continue
				}
				close(stillHolds)
			}
			if isFrozen.Load() {
				frozen.wait()
			}
			return nil
		})
		c.put(job("own", scheduler.JobOptions{}, trigger.Every(time.Hour)))
		rig.Until(t, "A is frozen", isFrozen.Load)

		store, recovering := c.connect(), newGate(t)
		store.inject(func(_ context.Context, s step) error {
			if s.name == disconnect {
				recovering.wait()
			}
			return nil
		})
		b := c.startOn(store, scheduler.Config{}, nil)
		c.create(work.Trigger("other", "", trigger.Every(100*time.Millisecond)))
		c.awaitCalls("other", 3)
		assert.Empty(t, c.calls("own"))

		recovering.open()
		assert.Equal(t, b.ID(), c.awaitCalls("own", 1)[0].Node)
		rig.Receive(t, stillHolds)
		frozen.open()
		rig.Until(t, "A has rejoined", func() bool { return a.Health().Err == nil })
		a.stop(t)
		b.stop(t)
		assert.Len(t, c.calls("own"), 1)
	})
}

func TestHungHandler(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		hung := newGate(t)
		c.put(job("job", scheduler.JobOptions{Timeout: time.Second}, trigger.Every(4*time.Second)))
		slots := c.gridOf("job")
		a := c.start(scheduler.Config{Workers: 1}, func(_ context.Context, r *run) error {
			if r.ScheduledAt.Equal(slots.first) {
				hung.wait()
			}
			return nil
		})
		time.Sleep(lease + 3*time.Second) // the timeout, a lease, and a check-in that tells of it
		stuck := c.AwaitRuns(1, scheduler.RunStuck)[0]
		assert.ErrorIs(t, context.Cause(c.calls("")[0].ctx), scheduler.ErrTimeout)
		status, err := c.Status(t.Context())
		require.NoError(t, err)
		assert.False(t, status.Healthy)
		assert.Equal(t, 1, status.Nodes[0].Stuck)
		assert.Len(t, c.calls(""), 1)

		require.NoError(t, c.Runs().Abandon(t.Context(), stuck.FireID))
		c.AwaitRuns(2, scheduler.RunSucceeded) // on the only worker
		hung.open()
		time.Sleep(lease)
		a.stop(t)
		assert.Equal(t, []scheduler.RunState{scheduler.RunAbandoned}, c.outcomes(stuck.FireID))
		c.audit(slots)
	})
}

func TestHungHandlerThatUndidItsCompletion(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		hung, pool := newGate(t), c.DB.SQL(t)
		c.put(job("hangs", scheduler.JobOptions{Timeout: time.Second}, trigger.At(time.Now())))
		c.start(scheduler.Config{Workers: 1}, func(_ context.Context, r *run) error {
			if r.Job == "hangs" {
				tx, err := pool.BeginTx(t.Context(), nil)
				if assert.NoError(t, err) {
					assert.NoError(t, errors.Join(r.Complete(t.Context(), c.Tx(tx)), tx.Rollback()))
				}
				hung.wait()
			}
			return nil
		})
		hung.awaitArrival()
		require.NoError(t, c.Runs().Abandon(t.Context(), c.calls("")[0].FireID))
		c.create(due("next"))
		c.awaitCalls("next", 1) // on the only worker
	})
}
