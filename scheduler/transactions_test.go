package scheduler_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/pgstore"
	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

// appTx is an application's transaction, from any driver.
type appTx struct {
	joined           jobstore.CallerTx
	exec             func(statement string) error
	commit, rollback func() error
}

type beginner func(context.Context) (appTx, error)

// eachDriver runs a test with database/sql on every engine, and with pgx on PostgreSQL.
func eachDriver(t *testing.T, test func(t *testing.T, r *rig.Rig, begin beginner)) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		t.Run("sql", func(t *testing.T) { test(t, r, beginSQL(r, r.DB.SQL(t))) })
		if r.DB.Engine == dbtest.Postgres {
			t.Run("pgx", func(t *testing.T) {
				fresh := rig.New(t, dbtest.New(t, dbtest.Postgres))
				pool, err := pgxpool.New(t.Context(), fresh.DB.URL)
				require.NoError(t, err)
				t.Cleanup(pool.Close)
				test(t, fresh, beginPgx(pool))
			})
		}
	})
}

func beginSQL(r *rig.Rig, db *sql.DB) beginner {
	return func(ctx context.Context) (appTx, error) {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return appTx{}, err
		}
		exec := func(statement string) error { _, err := tx.ExecContext(ctx, statement); return err }
		return appTx{r.Tx(tx), exec, tx.Commit, tx.Rollback}, nil
	}
}

func beginPgx(pool *pgxpool.Pool) beginner {
	return func(ctx context.Context) (appTx, error) {
		tx, err := pool.Begin(ctx)
		if err != nil {
			return appTx{}, err
		}
		exec := func(statement string) error { _, err := tx.Exec(ctx, statement); return err }
		return appTx{pgstore.Tx(tx), exec, func() error { return tx.Commit(ctx) }, func() error { return tx.Rollback(ctx) }}, nil
	}
}

func TestATriggerExistsOnlyIfItsTransactionCommits(t *testing.T) {
	eachDriver(t, func(t *testing.T, r *rig.Rig, begin beginner) {
		ctx := t.Context()
		create := func(key string) appTx {
			tx, err := begin(ctx)
			require.NoError(t, err)
			t.Cleanup(func() { _ = tx.rollback() })
			triggers := r.WithTx(tx.joined).Triggers()
			require.NoError(t, triggers.Create(ctx, work.Trigger(key, "", yearly())))
			require.ErrorIs(t, triggers.Create(ctx, work.Trigger("refused", "", yearly()), work.Trigger(key, "", yearly())), scheduler.ErrExists)
			require.NoError(t, triggers.Put(ctx, work.Trigger(key, "changed", yearly())), "the transaction is still usable")
			assert.Empty(t, triggerKeys(t, r, scheduler.TriggerFilter{}))
			return tx
		}
		require.NoError(t, create("rolled back").rollback())
		require.NoError(t, create("committed").commit())
		assert.Equal(t, []string{"committed"}, triggerKeys(t, r, scheduler.TriggerFilter{}))
	})
}

func TestAFirstCallInATransactionChecksTheSchema(t *testing.T) {
	eachDriver(t, func(t *testing.T, r *rig.Rig, begin beginner) {
		ctx := t.Context()
		client, err := scheduler.NewClient(r.Store(), scheduler.ClientConfig{})
		require.NoError(t, err)
		tx, err := begin(ctx)
		require.NoError(t, err)
		defer func() { _ = tx.rollback() }()
		create := func() error { return client.WithTx(tx.joined).Triggers().Create(ctx, work.Trigger("t", "", yearly())) }
		require.NoError(t, tx.exec("UPDATE quartz_compatibility SET oldest_version = 999"))
		assert.ErrorIs(t, create(), jobstore.ErrSchemaTooNew)
		require.NoError(t, tx.exec("UPDATE quartz_compatibility SET oldest_version = 1"))
		assert.NoError(t, create(), "the refused call stored nothing")
	})
}

func TestCompletingInTheHandlersTransaction(t *testing.T) {
	eachDriver(t, func(t *testing.T, r *rig.Rig, begin beginner) {
		db := r.DB.SQL(t)
		_, err := db.ExecContext(t.Context(), "CREATE TABLE effects (n INT)")
		require.NoError(t, err)
		r.Start(handling(func(ctx context.Context, run *workRun) error {
			if run.Job == "follower" {
				return nil
			}
			tx, err := begin(ctx)
			if err != nil {
				return err
			}
			defer func() { _ = tx.rollback() }()
			state := scheduler.StateOf[int](run).WithTx(tx.joined)
			err = tx.exec("INSERT INTO effects VALUES (1)")
			count, loadErr := state.Load(ctx)
			if err := errors.Join(err, loadErr, state.Save(ctx, count+1), run.Complete(ctx, tx.joined)); err != nil {
				return scheduler.Permanent(err)
			}
			if run.Attempt == 1 {
				return nil // having forgotten to commit
			}
			assert.Zero(t, count, "the first attempt's state was rolled back")
			return errors.Join(tx.commit(), errors.New("too late to count"))
		}))
		require.NoError(t, r.Jobs().Create(t.Context(),
			work.Job("job", "", options{Backoff: time.Millisecond}, on(trigger.FixedDelay(time.Hour))),
			work.Job("follower", "", options{After: []string{"job"}})))
		follower := r.AwaitRuns(2, scheduler.RunSucceeded)[0]
		assert.Equal(t, []scheduler.RunState{scheduler.RunRetried, scheduler.RunSucceeded}, statesOf(t, r, follower.Parent))
		assert.Contains(t, r.AwaitRuns(1, scheduler.RunRetried)[0].Error, "did not commit")
		assert.Equal(t, scheduler.TriggerActive, getTrigger(t, r, "job").Status.State)
		var effects int
		require.NoError(t, db.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM effects").Scan(&effects))
		assert.Equal(t, 1, effects)
	})
}

func TestFormerOwnersWritesAreRefused(t *testing.T) {
	eachDriver(t, func(t *testing.T, r *rig.Rig, begin beginner) {
		ctx, g := t.Context(), newGate()
		r.Start(handling(g.handle))
		require.NoError(t, r.Jobs().Create(ctx, work.Job("job", "", options{})))
		id := fire(t, r, "job")
		former := rig.Receive(t, g.started)
		require.NoError(t, scheduler.StateOf[string](former.workRun).Save(ctx, "kept"))
		require.NoError(t, r.Runs().Abandon(ctx, id))
		require.NoError(t, r.Runs().Retry(ctx, id))
		owner := rig.Receive(t, g.started)

		assert.ErrorIs(t, scheduler.StateOf[string](former.workRun).Save(ctx, "stale"), scheduler.ErrFenced)
		tx, err := begin(ctx)
		require.NoError(t, err)
		assert.ErrorIs(t, former.Complete(ctx, tx.joined), scheduler.ErrFenced)
		require.NoError(t, tx.rollback())
		state, err := scheduler.StateOf[string](owner.workRun).Load(ctx)
		require.NoError(t, err)
		assert.Equal(t, "kept", state)
	})
}

func TestStateBelongsToItsJobOrTrigger(t *testing.T) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ctx, counts := t.Context(), make(chan int, 1)
		r.Start(handling(func(ctx context.Context, run *workRun) error {
			state := scheduler.StateOf[int](run)
			count, err := state.Load(ctx)
			defer func() { counts <- count }()
			return errors.Join(err, state.Save(ctx, count+1))
		}))
		define := func() {
			require.NoError(t, r.Jobs().Create(ctx, work.Job("job", "", options{}, work.Trigger("j1", "", yearly()), work.Trigger("j2", "", yearly()))))
			require.NoError(t, r.Triggers().Create(ctx, work.Trigger("t1", "", yearly()), work.Trigger("t2", "", yearly())))
		}
		loaded := func(keys ...string) (got []int) {
			for _, key := range keys {
				_, err := r.Triggers().Fire(ctx, key, scheduler.FireOptions{})
				require.NoError(t, err)
				got = append(got, rig.Receive(t, counts))
			}
			return got
		}
		define()
		assert.Equal(t, []int{0, 1, 0, 0, 1}, loaded("j1", "j2", "t1", "t2", "t1"))
		_, jobErr := r.Jobs().Delete(ctx, "job")
		_, triggerErr := r.Triggers().Delete(ctx, "t1", "t2")
		require.NoError(t, errors.Join(jobErr, triggerErr))
		define()
		assert.Equal(t, []int{0, 0}, loaded("j1", "t1"))
	})
}
