package sqlstore_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/mysqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/pgstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
	"github.com/quartzite/quartzite/jobstore/storetest"
	"github.com/quartzite/quartzite/schema"
	"github.com/quartzite/quartzite/test/dbtest"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

// family is the package that serves an engine.
type family struct {
	database schema.Database
	open     func(context.Context, string, ...sqlstore.Option) (*sqlstore.Store, error)
	fromDB   func(*sql.DB, ...sqlstore.Option) (*sqlstore.Store, error)
	tx       func(*sql.Tx) jobstore.CallerTx
}

var families = map[dbtest.Engine]family{
	dbtest.Postgres: {schema.Postgres, pgstore.Open, pgstore.FromDB, pgstore.SQLTx},
	dbtest.MariaDB:  {schema.MySQL, mysqlstore.Open, mysqlstore.FromDB, mysqlstore.Tx},
	dbtest.MySQL:    {schema.MySQL, mysqlstore.Open, mysqlstore.FromDB, mysqlstore.Tx},
	dbtest.SQLite:   {schema.SQLite, sqlitestore.Open, sqlitestore.FromDB, sqlitestore.Tx},
}

// closing returns a function that checks how a store opened, and closes it when the test ends.
func closing(tb testing.TB) func(*sqlstore.Store, error) *sqlstore.Store {
	return func(store *sqlstore.Store, err error) *sqlstore.Store {
		tb.Helper()
		require.NoError(tb, err)
		tb.Cleanup(func() { require.NoError(tb, store.Close()) })
		return store
	}
}

func open(tb testing.TB, db dbtest.DB, options ...sqlstore.Option) *sqlstore.Store {
	tb.Helper()
	return closing(tb)(families[db.Engine].open(tb.Context(), db.URL, options...))
}

func migrated(tb testing.TB, store *sqlstore.Store) *sqlstore.Store {
	tb.Helper()
	require.NoError(tb, store.Migrate(tb.Context()))
	return store
}

func execute(tb testing.TB, pool *sql.DB, statements ...string) {
	tb.Helper()
	for _, statement := range statements {
		_, err := pool.ExecContext(tb.Context(), statement)
		require.NoError(tb, err, statement)
	}
}

func write(ctx context.Context, store jobstore.Store, fn func(context.Context, jobstore.Tx) error) error {
	return store.Do(ctx, jobstore.Access{Mode: jobstore.Write, Node: "node"}, fn)
}

func putJob(ctx context.Context, tx jobstore.Tx) error {
	return tx.Jobs().Put(ctx, []jobstore.Job{{Key: "job"}})
}

type begin = func(*testing.T) (jobstore.CallerTx, func(commit bool) error)

func beginSQL(engine dbtest.Engine, pool *sql.DB) begin {
	return func(t *testing.T) (jobstore.CallerTx, func(bool) error) {
		tx, err := pool.Begin()
		require.NoError(t, err)
		return families[engine].tx(tx), func(commit bool) error {
			if commit {
				return tx.Commit()
			}
			return tx.Rollback()
		}
	}
}

func beginPgx(pool *pgxpool.Pool) begin {
	return func(t *testing.T) (jobstore.CallerTx, func(bool) error) {
		ctx := context.WithoutCancel(t.Context())
		tx, err := pool.Begin(ctx)
		require.NoError(t, err)
		return pgstore.Tx(tx), func(commit bool) error {
			if commit {
				return tx.Commit(ctx)
			}
			return tx.Rollback(ctx)
		}
	}
}

func newPgxPool(t *testing.T, url string) *pgxpool.Pool {
	t.Helper()
	config, err := pgxpool.ParseConfig(url)
	require.NoError(t, err)
	config.MaxConns = 6
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

// awayFromUTC gives a database's sessions another time zone.
func awayFromUTC(db dbtest.DB) dbtest.DB {
	switch families[db.Engine].database {
	case schema.Postgres:
		db = db.WithParameter("timezone", "Asia/Kathmandu")
	case schema.MySQL:
		db = db.WithParameter("time_zone", "'+05:45'")
	}
	return db
}

func TestContract(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		t.Parallel()
		db = awayFromUTC(db)
		storetest.Run(t, storetest.Subject{
			Store: migrated(t, open(t, db)), RowLocks: db.Engine != dbtest.SQLite, Begin: beginSQL(db.Engine, db.SQL(t)),
		})
	})
}

func TestContractOnAnApplicationsDB(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		t.Parallel()
		pool := db.SQL(t)
		storetest.Run(t, storetest.Subject{
			Store:    migrated(t, closing(t)(families[db.Engine].fromDB(pool, sqlstore.WithPrefix("my_quartz_")))),
			RowLocks: db.Engine != dbtest.SQLite, Begin: beginSQL(db.Engine, pool),
		})
	})
}

func TestContractInMemory(t *testing.T) {
	storetest.Run(t, storetest.Subject{Store: migrated(t, closing(t)(sqlitestore.OpenMemory(t.Context())))})
}

func TestContractOnAnApplicationsPgxPool(t *testing.T) {
	pool := newPgxPool(t, dbtest.New(t, dbtest.Postgres).WithParameter("default_query_exec_mode", "simple_protocol").URL)
	storetest.Run(t, storetest.Subject{Store: migrated(t, closing(t)(pgstore.FromPool(pool))), RowLocks: true, Begin: beginPgx(pool), SkipWaits: true})
}

// wrapped hides pgx's connection as a tracing wrapper would, and passes only the standard types.
type wrapped struct{ driver.Connector }

type standardConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
}

func (w wrapped) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := w.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return struct{ standardConn }{conn.(standardConn)}, nil
}

func TestContractOnAnotherPostgresDriver(t *testing.T) {
	config, err := pgx.ParseConfig(dbtest.New(t, dbtest.Postgres).URL)
	require.NoError(t, err)
	pool := sql.OpenDB(wrapped{stdlib.GetConnector(*config)})
	t.Cleanup(func() { require.NoError(t, pool.Close()) })
	storetest.Run(t, storetest.Subject{Store: migrated(t, closing(t)(pgstore.FromDB(pool))), RowLocks: true, SkipWaits: true})
}

func TestContractBehindPgBouncer(t *testing.T) {
	direct := dbtest.New(t, dbtest.Postgres)
	admin := direct.SQL(t)
	execute(t, admin, "CREATE SCHEMA scheduling", "ALTER DATABASE "+direct.Name()+" SET search_path = scheduling")
	db := dbtest.Pooled(t, direct)
	storetest.Run(t, storetest.Subject{Store: migrated(t, open(t, db)), RowLocks: true, Begin: beginPgx(newPgxPool(t, db.URL)), SkipWaits: true})
	execute(t, admin, "SELECT FROM scheduling.quartz_triggers")
}
