// Command river runs one workload of ../README.md on River and prints one JSON line.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	_ "modernc.org/sqlite"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("river: ")
	if len(os.Args) != 4 {
		usage()
	}
	ctx, url, workload := context.Background(), os.Args[1], os.Args[2]
	n, err := strconv.Atoi(os.Args[3])
	if err != nil || n < 1 {
		usage()
	}
	var run func(ctx context.Context, n int) string
	switch scheme, path, _ := strings.Cut(url, ":"); scheme {
	case "postgres", "postgresql":
		run = onPostgres(ctx, url).workload(workload)
	case "sqlite":
		run = onSQLite(path).workload(workload)
	}
	if run == nil {
		usage()
	}
	fmt.Printf(`{"system":"river","workload":%q,"n":%d,%s}`+"\n", workload, n, run(ctx, n))
}

func usage() {
	fmt.Fprintln(os.Stderr, "usage: run river POSTGRES_OR_SQLITE_URL burst|steady|wake N")
	os.Exit(2)
}

func onPostgres(ctx context.Context, url string) *bench[pgx.Tx] {
	pool := must(pgxpool.New(ctx, url))
	return &bench[pgx.Tx]{
		db:       stdlib.OpenDBFromPool(pool),
		producer: riverpgxv5.New(pool),
		nodeDriver: func() riverdriver.Driver[pgx.Tx] {
			config := must(pgxpool.ParseConfig(url))
			config.MaxConns = 10
			return riverpgxv5.New(must(pgxpool.NewWithConfig(ctx, config)))
		},
	}
}

// onSQLite follows River's advice of WAL and a pool of one connection. The nodes share one, so
// that they queue for it rather than sleep in SQLite's busy handler.
func onSQLite(path string) *bench[*sql.Tx] {
	open := func() *sql.DB {
		db := must(sql.Open("sqlite", path+"?_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_txlock=immediate"))
		db.SetMaxOpenConns(1)
		return db
	}
	producer, nodes := open(), open()
	return &bench[*sql.Tx]{
		db:         producer,
		producer:   riversqlite.New(producer),
		nodeDriver: func() riverdriver.Driver[*sql.Tx] { return riversqlite.New(nodes) },
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
