package sqlstore_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
	"github.com/quartzite/quartzite/schema"
	"github.com/quartzite/quartzite/test/dbtest"
)

func TestNothingWorksBeforeMigrating(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		expectUnmigrated := func(store *sqlstore.Store) {
			assert.ErrorIs(t, store.Verify(t.Context()), jobstore.ErrNotMigrated)
			assert.ErrorIs(t, write(t.Context(), store, putJob), jobstore.ErrNotMigrated)
			assert.ErrorIs(t, store.Do(t.Context(), jobstore.Access{}, listTriggers(jobstore.TriggerFilter{})), jobstore.ErrNotMigrated)
			migrations, err := store.Migrations(t.Context())
			require.NoError(t, err)
			assert.Equal(t, jobstore.Migration{Version: 1, Name: "create_tables"}, migrations[0])
		}
		store := open(t, db)
		expectUnmigrated(store)
		if path, ok := strings.CutPrefix(db.URL, "sqlite:"); ok {
			assert.NoFileExists(t, path)
		} else {
			_, err := db.SQL(t).ExecContext(t.Context(), "SELECT 1 FROM quartz_migrations")
			assert.Error(t, err)
		}
		assert.NoError(t, write(t.Context(), migrated(t, store), putJob))
		expectUnmigrated(open(t, db, sqlstore.WithPrefix("other_")))
	})
}

func migrateTogether(t *testing.T, db dbtest.DB) {
	var group sync.WaitGroup
	stores := []*sqlstore.Store{open(t, db), open(t, db), open(t, db), open(t, db, sqlstore.WithMaxConns(3))}
	for _, store := range stores {
		group.Go(func() { assert.NoError(t, store.Migrate(t.Context())) })
	}
	group.Wait()
}

func TestSeveralMigrateAtOnce(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		migrateTogether(t, db)
		var applied int
		require.NoError(t, db.SQL(t).QueryRowContext(t.Context(), "SELECT count(*) FROM quartz_migrations WHERE version_id = 1").Scan(&applied))
		assert.Equal(t, 1, applied)
	})
	t.Run("pgbouncer", func(t *testing.T) { migrateTogether(t, dbtest.Pooled(t, dbtest.New(t, dbtest.Postgres))) })
}

func TestInterruptedMigrationResumesOnMySQL(t *testing.T) {
	for _, engine := range []dbtest.Engine{dbtest.MariaDB, dbtest.MySQL} {
		t.Run(string(engine), func(t *testing.T) {
			db := dbtest.New(t, engine)
			store := migrated(t, open(t, db))
			execute(t, db.SQL(t), "DELETE FROM quartz_migrations", "DROP TABLE quartz_jobs")
			assert.NoError(t, write(t.Context(), migrated(t, store), putJob))
		})
	}
}

func TestLaterSchema(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		store, admin := migrated(t, open(t, db)), db.SQL(t)
		execute(t, admin, "ALTER TABLE quartz_jobs ADD COLUMN later bigint NOT NULL DEFAULT 0",
			"INSERT INTO quartz_migrations (version_id, is_applied) VALUES (999, true)")
		assert.NoError(t, write(t.Context(), migrated(t, store), putJob))

		execute(t, admin, "UPDATE quartz_compatibility SET oldest_version = 999")
		assert.ErrorIs(t, store.Verify(t.Context()), jobstore.ErrSchemaTooNew)
		assert.ErrorIs(t, store.Migrate(t.Context()), jobstore.ErrSchemaTooNew)
	})
}

func TestScriptGivesAUsableSchema(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		const longest = "a23456789_123456789_123456789_"
		script, err := schema.SQL(families[db.Engine].database, longest)
		require.NoError(t, err)
		assert.NotContains(t, script, schema.DefaultPrefix)
		execute(t, db.SQL(t), strings.Split(strings.TrimSuffix(script, ";\n"), ";\n")...)
		store := open(t, db, sqlstore.WithPrefix(longest))
		assert.NoError(t, store.Verify(t.Context()))
		assert.NoError(t, write(t.Context(), migrated(t, store), putJob))
	})
}

func TestMigrateNeedsNoSchemaRightsWhenUpToDate(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		if db.Engine == dbtest.SQLite {
			t.Skip("SQLite has no users")
		}
		migrated(t, open(t, db))
		admin, user := db.SQL(t), "dbtest_"+strings.ToLower(rand.Text()[:10])
		grant := []string{"CREATE USER " + user + " IDENTIFIED BY 'secret'", "GRANT SELECT, INSERT, UPDATE, DELETE ON " + db.Name() + ".* TO " + user}
		drop := "DROP USER " + user
		if db.Engine == dbtest.Postgres {
			grant = []string{
				"CREATE USER " + user + " PASSWORD 'secret'", "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO " + user,
				"GRANT USAGE ON SEQUENCE quartz_tokens TO " + user,
			}
			drop = "DROP OWNED BY " + user + "; " + drop
		}
		execute(t, admin, grant...)
		t.Cleanup(func() { assert.NoError(t, failure(admin.Exec(drop))) })

		db = db.WithUser(user, "secret")
		store := migrated(t, open(t, db))
		assert.NoError(t, write(t.Context(), store, func(ctx context.Context, tx jobstore.Tx) error {
			if _, err := tx.Token(ctx); err != nil {
				return err
			}
			return putJob(ctx, tx)
		}))
		assert.Error(t, write(t.Context(), store, func(ctx context.Context, tx jobstore.Tx) error {
			require.NoError(t, failure(tx.Jobs().Get(ctx, []string{"job"}, jobstore.Wait)))
			require.NoError(t, store.Disconnect(ctx, "node"))
			assert.Eventually(t, func() bool { return failure(tx.Nodes().All(ctx)) != nil }, patience, time.Millisecond)
			return nil
		}), "the user can disconnect its own transactions")
	})
}

func TestReadOnlyDatabase(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		migrated(t, open(t, db))
		var store *sqlstore.Store
		if db.Engine == dbtest.SQLite {
			pool, err := sql.Open("sqlite", "file:"+strings.TrimPrefix(db.URL, "sqlite:")+"?mode=ro")
			require.NoError(t, err)
			defer pool.Close()
			store = closing(t)(sqlitestore.FromDB(pool))
		} else {
			settings := map[dbtest.Engine]string{
				dbtest.Postgres: "default_transaction_read_only", dbtest.MariaDB: "tx_read_only", dbtest.MySQL: "transaction_read_only",
			}
			db = db.WithParameter(settings[db.Engine], "1")
			store = open(t, db)
		}
		assert.NoError(t, store.Verify(t.Context()))
		assert.ErrorIs(t, store.Migrate(t.Context()), jobstore.ErrReadOnly)
		assert.ErrorIs(t, write(t.Context(), store, putJob), jobstore.ErrReadOnly)
	})
}
