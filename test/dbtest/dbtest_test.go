package dbtest_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/quartzite/quartzite/test/dbtest"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

func execute(t *testing.T, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := db.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
}

func selectOne[T any](t *testing.T, db *sql.DB, query string) (value T) {
	t.Helper()
	require.NoError(t, db.QueryRowContext(t.Context(), query).Scan(&value))
	return value
}

// TestEngines shows which engines are tested here. As `go test ./...` hides the output of
// packages that pass, it names the skipped ones on the terminal too.
func TestEngines(t *testing.T) {
	skipped := map[dbtest.Engine]bool{dbtest.SQLite: true, dbtest.Postgres: true, dbtest.MariaDB: true, dbtest.MySQL: true}
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		delete(skipped, db.Engine)
		query := "SELECT version()"
		if db.Engine == dbtest.SQLite {
			query = "SELECT sqlite_version()"
		}
		version := selectOne[string](t, db.SQL(t), query)
		t.Log(version)
		assert.Equal(t, db.Engine == dbtest.Postgres, strings.Contains(version, "PostgreSQL"))
		assert.Equal(t, db.Engine == dbtest.MariaDB, strings.Contains(version, "MariaDB"))
	})
	terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer terminal.Close()
	for engine := range skipped {
		fmt.Fprintf(terminal, "note: tests on %s are skipped; `go test -v -run TestEngines ./test/dbtest` says why\n", engine)
	}
}

func TestDatabasesAreSeparate(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db dbtest.DB) {
		other := dbtest.New(t, db.Engine).SQL(t)
		execute(t, db.SQL(t), "CREATE TABLE things (id int)", "INSERT INTO things VALUES (1)")
		execute(t, other, "CREATE TABLE things (id int)")
		assert.Equal(t, 1, selectOne[int](t, db.SQL(t), "SELECT count(*) FROM things"))
		assert.Zero(t, selectOne[int](t, other, "SELECT count(*) FROM things"))
	})
}

func TestDatabaseIsDroppedUnderAnOpenTransaction(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, outer dbtest.DB) {
		if outer.Engine == dbtest.SQLite {
			t.Skip("SQLite has no connections to end")
		}
		var db dbtest.DB
		t.Run("user", func(inner *testing.T) {
			db = dbtest.New(inner, outer.Engine)
			pool := db.SQL(t)
			execute(inner, pool, "CREATE TABLE things (id int)")
			tx, err := pool.BeginTx(context.WithoutCancel(inner.Context()), nil)
			require.NoError(inner, err)
			t.Cleanup(func() { _ = tx.Rollback() })
			_, err = tx.ExecContext(inner.Context(), "INSERT INTO things VALUES (1)")
			require.NoError(inner, err)
		})
		assert.Regexp(t, "does not exist|Unknown database", db.SQL(t).PingContext(t.Context()))
	})
}

func TestPgBouncerSharesServerConnections(t *testing.T) {
	db := dbtest.Pooled(t, dbtest.New(t, dbtest.Postgres))
	db.URL += "&default_query_exec_mode=exec"
	first, second := db.SQL(t), db.SQL(t)
	backend := selectOne[int](t, first, "SELECT pg_backend_pid()")
	assert.Equal(t, backend, selectOne[int](t, second, "SELECT pg_backend_pid()"))
}

func TestSelected(t *testing.T) {
	t.Setenv("QUARTZ_TEST_ENGINES", " SQLite, postgres,,sqlite")
	selected, err := dbtest.Selected()
	require.NoError(t, err)
	assert.Equal(t, []dbtest.Engine{dbtest.SQLite, dbtest.Postgres}, selected)

	t.Setenv("QUARTZ_TEST_ENGINES", "sqlite,oracle")
	_, err = dbtest.Selected()
	assert.ErrorContains(t, err, `"oracle"`)
}

func TestBadURLKeepsItsPasswordOutOfTheError(t *testing.T) {
	_, err := dbtest.Open("mysql://user:s3cret@127.0.0.1:port/name")
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "s3cret")
}

func TestMissingServerSkipsExceptInCI(t *testing.T) {
	if _, err := os.Stat("/usr/sbin/mysqld"); err == nil && !isMariaDB(t, "/usr/sbin/mysqld") {
		t.Skip("MySQL is installed where it is always found")
	}
	for ci, verdict := range map[string]string{"": "--- SKIP", "true": "--- FAIL"} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestDatabasesAreSeparate$/^mysql$")
		cmd.Env = append(os.Environ(), "CI="+ci, "PATH=", "QUARTZ_TEST_MYSQLD=", "QUARTZ_TEST_MYSQL_URL=", "QUARTZ_TEST_ENGINES=")
		output, _ := cmd.CombinedOutput()
		assert.Contains(t, string(output), verdict+": TestDatabasesAreSeparate/mysql")
		assert.Contains(t, string(output), "MySQL is not installed")
	}
}

func isMariaDB(t *testing.T, mysqld string) bool {
	t.Helper()
	version, err := exec.CommandContext(t.Context(), mysqld, "--version").Output()
	require.NoError(t, err)
	return strings.Contains(string(version), "MariaDB")
}
