package scenario

import (
	"context"
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/scheduler"
	"github.com/quartzite/quartzite/test/dbtest"
	"github.com/quartzite/quartzite/test/rig"
	"github.com/quartzite/quartzite/trigger"
)

func selectOne[T any](t *testing.T, pool *sql.DB, query string) (value T) {
	t.Helper()
	require.NoError(t, pool.QueryRowContext(t.Context(), query).Scan(&value), query)
	return value
}

// ownServer starts a server that the test may harm, and makes a database on it.
func ownServer(t *testing.T, engine dbtest.Engine, args ...string) (*dbtest.Server, dbtest.DB) {
	t.Helper()
	server := dbtest.NewServer(t, engine, dbtest.Options{CacheBytes: 32 << 20, Args: args})
	address, err := server.NewDatabase(t.Context())
	require.NoError(t, err)
	return server, dbtest.DB{Engine: engine, URL: address}
}

func TestPgBouncer(t *testing.T) {
	t.Parallel()
	direct := dbtest.New(t, dbtest.Postgres)
	admin := direct.SQL(t)
	require.NoError(t, errorOf(admin.ExecContext(t.Context(),
		"CREATE SCHEMA scheduling; ALTER DATABASE "+direct.Name()+" SET search_path = scheduling")))
	c := newCluster(t, dbtest.Pooled(t, direct))

	c.put(job("job", scheduler.JobOptions{}, trigger.Every(200*time.Millisecond)))
	slots, crashed := c.gridOf("job"), newGate(t)
	dead := c.start(scheduler.Config{Timing: mortal}, crashed.body)
	crashed.awaitArrival()
	dead.inject(unreachable)
	pool := c.DB.WithParameter("default_query_exec_mode", "exec").SQL(t) // as PgBouncer needs
	inOwnTx := func(ctx context.Context, r *run) error {
		tx, err := pool.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback()
		if err := r.Complete(ctx, c.Tx(tx)); err != nil {
			return err
		}
		return tx.Commit()
	}
	a, b := c.start(scheduler.Config{Drain: rig.Patience}, inOwnTx), c.start(scheduler.Config{Drain: rig.Patience}, inOwnTx)
	c.create(manyDue("one-off/", 30)...)
	c.awaitCalls("one-off/", 30)
	c.awaitCalls("job", 10)
	a.stop(t)
	b.stop(t)
	crashed.open()

	c.audit(slots)
	assert.Equal(t, []scheduler.RunState{scheduler.RunRecovered, scheduler.RunSucceeded}, c.outcomes(c.calls("job")[0].FireID))
	assert.Equal(t, 30, selectOne[int](t, admin, `SELECT count(*) FROM scheduling.quartz_history WHERE trigger_key LIKE 'one-off/%' AND outcome = 'succeeded'`))
}

func TestBloat(t *testing.T) {
	onEach(t, func(t *testing.T, c *cluster) {
		const firings = 400
		var grids []grid
		for i := range 20 {
			c.create(work.Trigger(fmt.Sprintf("%02d", i), "", trigger.Every(100*time.Millisecond)))
			grids = append(grids, c.gridOf(fmt.Sprintf("%02d", i)))
		}
		pool := c.DB.SQL(t)
		snapshot, err := pool.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
		require.NoError(t, err)
		defer snapshot.Rollback()
		seen := func() (fired int) {
			require.NoError(t, snapshot.QueryRowContext(t.Context(), `SELECT count(*) FROM quartz_triggers WHERE last_slot <> 0`).Scan(&fired))
			return fired
		}
		require.Zero(t, seen())

		node := c.start(scheduler.Config{}, nil)
		for done := 100; done <= firings; done += 100 { // a slow machine gets time for each part
			c.awaitCalls("", done)
		}
		require.Zero(t, seen(), "the snapshot is still the old one")
		require.NoError(t, snapshot.Rollback())
		c.awaitCalls("", len(c.calls(""))+firings/4)
		node.stop(t)
		for _, slots := range grids {
			c.audit(slots)
		}
		if c.DB.Engine == dbtest.Postgres { // the others clean up unasked
			rig.Until(t, "the dead rows are gone", func() bool {
				require.NoError(t, errorOf(pool.ExecContext(t.Context(), `VACUUM quartz_triggers, quartz_runs`)))
				return selectOne[int](t, pool, `SELECT sum(n_dead_tup) FROM pg_stat_user_tables WHERE relname IN ('quartz_triggers', 'quartz_runs')`) == 0
			})
		}
	})
}
