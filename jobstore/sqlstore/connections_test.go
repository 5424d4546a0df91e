package sqlstore_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/mysqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/pgstore"
	"github.com/quartzite/quartzite/test/dbtest"
)

// patience bounds a wait for something that should happen at once.
const patience = 20 * time.Second

func eachServer(t *testing.T, test func(*testing.T, dbtest.DB)) {
	for _, engine := range []dbtest.Engine{dbtest.Postgres, dbtest.MariaDB, dbtest.MySQL} {
		t.Run(string(engine), func(t *testing.T) { test(t, dbtest.New(t, engine)) })
	}
}

func checkIn(ctx context.Context, store jobstore.Store) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return store.Do(ctx, jobstore.Access{Mode: jobstore.Reserved}, func(ctx context.Context, tx jobstore.Tx) error {
		return tx.Nodes().CheckIn(ctx, jobstore.Node{ID: "node", Uptime: time.Now().UnixMicro()})
	})
}

func TestWrongPassword(t *testing.T) {
	eachServer(t, func(t *testing.T, db dbtest.DB) {
		_, err := families[db.Engine].open(t.Context(), db.WithUser("quartz", "hunter2").URL)
		require.Error(t, err)
		assert.Regexp(t, "password authentication failed|Access denied", err.Error())
		assert.NotContains(t, err.Error(), "hunter2")
	})
}

func TestBadOptions(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		_, err := families[db.Engine].open(t.Context(), db.URL, sqlstore.WithPrefix("Quartz; --"))
		assert.ErrorContains(t, err, "table prefix")
		_, err = families[db.Engine].open(t.Context(), db.URL, sqlstore.WithMaxConns(2))
		assert.ErrorContains(t, err, "the store needs 3")
		if pool := db.SQL(t); db.Engine != dbtest.SQLite {
			pool.SetMaxOpenConns(2)
			_, err = families[db.Engine].fromDB(pool)
			assert.ErrorContains(t, err, "the pool allows 2")
		}
	})
}

func TestCheckInsOutliveAnExhaustedPool(t *testing.T) {
	eachServer(t, func(t *testing.T, db dbtest.DB) {
		pool := db.SQL(t)
		pool.SetMaxOpenConns(4)
		store := migrated(t, closing(t)(families[db.Engine].fromDB(pool)))
		require.NoError(t, checkIn(t.Context(), store))
		for range 3 {
			conn, err := pool.Conn(t.Context())
			require.NoError(t, err)
			defer conn.Close()
		}
		assert.NoError(t, checkIn(t.Context(), store))
	})
	t.Run("pgxpool", func(t *testing.T) {
		pool := newPgxPool(t, dbtest.New(t, dbtest.Postgres).URL)
		for range pool.Config().MaxConns {
			conn, err := pool.Acquire(t.Context())
			require.NoError(t, err)
			defer conn.Release()
		}
		migrated(t, open(t, dbtest.DB{Engine: dbtest.Postgres, URL: pool.Config().ConnString()}))
		assert.NoError(t, checkIn(t.Context(), closing(t)(pgstore.FromPool(pool))))
	})
}

func TestStoresRecoverFromARestart(t *testing.T) {
	for _, engine := range []dbtest.Engine{dbtest.Postgres, dbtest.MariaDB} {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			server := dbtest.NewServer(t, engine, dbtest.Options{})
			url, err := server.NewDatabase(t.Context())
			require.NoError(t, err)
			db := dbtest.DB{Engine: engine, URL: url}
			stores := []*sqlstore.Store{migrated(t, open(t, db)), closing(t)(families[engine].fromDB(db.SQL(t)))}
			work := func() (err error) {
				for _, store := range stores {
					err = errors.Join(err, checkIn(t.Context(), store), write(t.Context(), store, putJob))
				}
				return err
			}
			require.NoError(t, work())
			require.NoError(t, server.Kill())
			require.Error(t, work())
			require.NoError(t, server.Restart(t.Context()))
			assert.Eventually(t, func() bool { return work() == nil }, patience, 10*time.Millisecond)
		})
	}
}

func TestAnApplicationsSessionsAreLeftAsTheyWere(t *testing.T) {
	eachServer(t, func(t *testing.T, db dbtest.DB) {
		query := map[dbtest.Engine]string{
			dbtest.Postgres: `SELECT string_agg(name || setting, ' ' ORDER BY name) FROM pg_settings`,
			dbtest.MariaDB:  `SELECT concat_ws(' ', @@innodb_lock_wait_timeout, @@wait_timeout, @@tx_isolation, RELEASE_ALL_LOCKS())`,
			dbtest.MySQL:    `SELECT concat_ws(' ', @@innodb_lock_wait_timeout, @@wait_timeout, @@transaction_isolation, RELEASE_ALL_LOCKS())`,
		}[db.Engine]
		migrated(t, open(t, db))
		pool := db.SQL(t)
		store := closing(t)(families[db.Engine].fromDB(pool))
		settings := func() (all string) {
			require.NoError(t, pool.QueryRowContext(t.Context(), query).Scan(&all))
			require.Equal(t, 1, pool.Stats().OpenConnections)
			return all
		}
		before := settings()
		require.NoError(t, write(t.Context(), store, putJob))
		require.NoError(t, store.Do(t.Context(), jobstore.Access{}, listTriggers(jobstore.TriggerFilter{})))
		require.Error(t, write(t.Context(), store, func(ctx context.Context, tx jobstore.Tx) error {
			return tx.Jobs().Insert(ctx, []jobstore.Job{{Key: "job"}})
		}))
		tx, end := beginSQL(db.Engine, pool)(t)
		require.NoError(t, write(t.Context(), store.Join(tx), putJob))
		require.NoError(t, end(true))
		require.NoError(t, store.Close())
		assert.Equal(t, before, settings())
	})
}

func TestHintsCrossProcessesOnPostgres(t *testing.T) {
	db := dbtest.New(t, dbtest.Postgres)
	var listeners sync.WaitGroup
	var heard [2]atomic.Value
	stores := []*sqlstore.Store{open(t, db), closing(t)(pgstore.FromDB(db.SQL(t)))}
	for i, store := range stores {
		listeners.Go(func() { store.Listen(t.Context(), func(hint jobstore.Hint) { heard[i].Store(hint) }) })
	}
	for i, node := range []string{"", "a node's hints go out apart from its commits"} {
		hint := jobstore.Hint{Queue: -7, Due: jobstore.Instant(i)}
		assert.Eventually(t, func() bool {
			// As a command does, the sender closes right after its hint.
			sender, err := pgstore.Open(t.Context(), db.URL)
			if assert.NoError(t, err) {
				assert.NoError(t, sender.Do(t.Context(), jobstore.Access{Mode: jobstore.Write, Node: node}, func(_ context.Context, tx jobstore.Tx) error {
					tx.Notify(hint)
					return nil
				}))
				assert.NoError(t, sender.Close())
			}
			return heard[0].Load() == hint && heard[1].Load() == hint
		}, patience, 10*time.Millisecond)
	}
	for _, store := range stores {
		require.NoError(t, store.Close())
	}
	listeners.Wait()
}

func TestMySQLKeepsFewTokens(t *testing.T) {
	db := dbtest.New(t, dbtest.MariaDB)
	store := migrated(t, open(t, db))
	for range 100 {
		require.NoError(t, write(t.Context(), store, func(ctx context.Context, tx jobstore.Tx) error { return failure(tx.Token(ctx)) }))
	}
	var kept int
	require.NoError(t, db.SQL(t).QueryRowContext(t.Context(), "SELECT count(*) FROM quartz_tokens").Scan(&kept))
	assert.Less(t, kept, 40)
}

func TestMySQLPoolWithoutAutocommitIsRefused(t *testing.T) {
	db := dbtest.New(t, dbtest.MariaDB)
	db = db.WithParameter("autocommit", "0")
	assert.ErrorIs(t, closing(t)(mysqlstore.FromDB(db.SQL(t))).Migrate(t.Context()), jobstore.ErrUnsupportedServer)
}

func TestASlowHintDoesNotFailItsCommit(t *testing.T) {
	db := dbtest.New(t, dbtest.Postgres)
	// This stands in for a wait on the lock that all notifiers of a server share.
	execute(t, db.SQL(t), "CREATE FUNCTION public.pg_notify(text, text) RETURNS void LANGUAGE sql AS 'SELECT pg_sleep(60)'",
		"ALTER DATABASE "+db.Name()+" SET search_path = public, pg_catalog")
	store := migrated(t, open(t, db))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error, 1)
	go func() {
		done <- store.Do(ctx, jobstore.Access{Mode: jobstore.Write}, func(ctx context.Context, tx jobstore.Tx) error {
			tx.Notify(jobstore.Hint{})
			return putJob(ctx, tx)
		})
	}()
	watcher := db.SQL(t)
	require.Eventually(t, func() (slow bool) {
		return watcher.QueryRow(`SELECT true FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'
			AND query_start < clock_timestamp() - interval '2 s'`).Scan(&slow) == nil
	}, patience, 20*time.Millisecond)
	cancel()
	assert.NoError(t, <-done)
}
