// Package dbtest gives tests and test programs empty databases on real servers.
//
// A test calls [Each] or [New], and its package's TestMain calls [Main]. A program that
// needs a server to itself, to kill it or to measure on it, calls [Start].
//
// Tests use the server that the environment names. Failing that, they start a throwaway one
// on loopback if its binaries are installed, and are skipped if not. To see what is skipped
// and why, run
//
//	go test -v -run TestEngines ./test/dbtest
//
// The environment:
//
//	QUARTZ_TEST_POSTGRES_URL  a running server, as a user who may create databases
//	QUARTZ_TEST_MARIADB_URL   the same for MariaDB, as mysql://user:password@host:port/
//	QUARTZ_TEST_MYSQL_URL     the same for MySQL
//	QUARTZ_TEST_MYSQLD        MySQL's mysqld, if it is not on PATH
//	QUARTZ_TEST_ENGINES       the engines to test, such as sqlite,postgres (default: all)
//	CI                        if true, a missing server fails the test
//
// Each test process starts its own servers. To share one set among all packages, run
//
//	go run ./test/dbtest/cmd/withdb go test ./...
package dbtest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// DB is a database that lasts until the end of one test.
type DB struct {
	Engine Engine
	// URL is postgres://…, mysql://user:password@host:port/name or sqlite:PATH.
	// A SQLite file does not exist until something opens it.
	URL string
}

// SQL opens a new connection pool, which is closed when the test ends.
func (db DB) SQL(tb testing.TB) *sql.DB {
	tb.Helper()
	pool, err := Open(db.URL)
	check(tb, err)
	tb.Cleanup(func() { _ = pool.Close() })
	return pool
}

// Each runs test once per engine, in a subtest named for it and on a new database.
func Each(t *testing.T, test func(t *testing.T, db DB)) {
	t.Helper()
	for _, engine := range engines {
		t.Run(string(engine), func(t *testing.T) { test(t, New(t, engine)) })
	}
}

// New creates an empty database and drops it when the test ends, whoever is still connected.
// It skips the test if QUARTZ_TEST_ENGINES leaves the engine out or, outside CI, if there is
// no server to be had.
func New(tb testing.TB, engine Engine) DB {
	tb.Helper()
	server := serverFor(tb, engine)
	url, err := server.NewDatabase(tb.Context())
	check(tb, err)
	tb.Cleanup(func() { check(tb, server.DropDatabase(context.WithoutCancel(tb.Context()), url)) })
	return DB{Engine: engine, URL: url}
}

// NewServer starts a server that only this test uses, and stops it when the test ends.
// It skips the test as [New] does, but has no use for a server that the environment names.
func NewServer(tb testing.TB, engine Engine, options Options) *Server {
	tb.Helper()
	skipUnlessSelected(tb, engine)
	server, err := Start(tb.Context(), engine, options)
	check(tb, err)
	tb.Cleanup(func() { check(tb, server.Stop()) })
	return server
}

// Main runs a package's tests, stops the servers that they started and returns the exit code.
func Main(m *testing.M) int {
	code := m.Run()
	for _, shared := range sharedServers {
		if shared.server == nil {
			continue
		}
		if err := shared.server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "dbtest:", err)
		}
	}
	return code
}

// sharedServer is the one server per engine on which a process's tests make their databases.
type sharedServer struct {
	once   sync.Once
	server *Server
	err    error
}

var sharedServers = map[Engine]*sharedServer{Postgres: {}, MariaDB: {}, MySQL: {}}

func serverFor(tb testing.TB, engine Engine) *Server {
	tb.Helper()
	shared, ok := sharedServers[engine]
	if !ok {
		return NewServer(tb, engine, Options{})
	}
	skipUnlessSelected(tb, engine)
	shared.once.Do(func() {
		if url := os.Getenv(engine.URLVariable()); url != "" {
			shared.server, shared.err = attach(engine, url)
			return
		}
		shared.server, shared.err = Start(context.WithoutCancel(tb.Context()), engine, Options{})
		if errors.Is(shared.err, ErrNotInstalled) {
			shared.err = fmt.Errorf("%w, and %s is not set", shared.err, engine.URLVariable())
		}
	})
	check(tb, shared.err)
	return shared.server
}

func skipUnlessSelected(tb testing.TB, engine Engine) {
	tb.Helper()
	selected, err := Selected()
	check(tb, err)
	if !slices.Contains(selected, engine) {
		tb.Skipf("dbtest: %s is not in %s", engine, enginesVariable)
	}
}

// check ends the test on an error. Outside CI, a missing program only skips it.
func check(tb testing.TB, err error) {
	tb.Helper()
	if err == nil {
		return
	}
	if ci, _ := strconv.ParseBool(os.Getenv("CI")); !ci && errors.Is(err, ErrNotInstalled) {
		tb.Skip("dbtest:", err)
	}
	tb.Fatal("dbtest:", err)
}
