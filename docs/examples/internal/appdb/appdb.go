// Package appdb lets the examples run on any of the databases. A real program knows its database, and
// needs only one case of [Open].
package appdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/mysqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/pgstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/sqlitestore"
	"github.com/quartzite/quartzite/scheduler"
)

// Usage describes the examples' -db flag.
const Usage = "postgres://…, mysql://… or sqlite:PATH (default: a temporary SQLite file)"

// DB is an application's pool, with the scheduler's store and client on it.
type DB struct {
	*sql.DB
	URL    string
	Store  jobstore.Store
	Client *scheduler.Client
	// Wrap hands a transaction to the scheduler.
	Wrap func(*sql.Tx) jobstore.CallerTx

	numbered bool // placeholders are $1, $2 and so on
	tempDir  string
}

// Open opens and migrates a database. The scheduler's tables get the prefix "example_".
func Open(ctx context.Context, address string) (*DB, error) {
	db := &DB{URL: address}
	if err := db.open(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (db *DB) open(ctx context.Context) (err error) {
	if db.URL == "" {
		if db.tempDir, err = os.MkdirTemp("", "quartzite"); err != nil {
			return err
		}
		db.URL = "sqlite:" + filepath.Join(db.tempDir, "example.db")
	}
	var fromDB func(*sql.DB, ...sqlstore.Option) (*sqlstore.Store, error)
	switch scheme, path, _ := strings.Cut(db.URL, ":"); scheme {
	case "postgres", "postgresql":
		fromDB, db.Wrap, db.numbered = pgstore.FromDB, pgstore.SQLTx, true
		db.DB, err = sql.Open("pgx", db.URL)
	case "mysql":
		fromDB, db.Wrap = mysqlstore.FromDB, mysqlstore.Tx
		db.DB, err = openMySQL(db.URL)
	case "sqlite":
		fromDB, db.Wrap = sqlitestore.FromDB, sqlitestore.Tx
		db.DB, err = sql.Open("sqlite", path+"?_busy_timeout=30000&_journal_mode=WAL&_txlock=immediate")
	default:
		err = errors.New("the database URL must be postgres://…, mysql://… or sqlite:PATH")
	}
	if err != nil {
		return err
	}
	store, err := fromDB(db.DB, sqlstore.WithPrefix("example_"))
	if err != nil {
		return err
	}
	db.Store = store
	if db.Client, err = scheduler.NewClient(store, scheduler.ClientConfig{}); err != nil {
		return err
	}
	return store.Migrate(ctx)
}

func openMySQL(address string) (*sql.DB, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("the database URL cannot be read") // its error would quote the password
	}
	config, err := mysql.ParseDSN(fmt.Sprintf("tcp(%s)%s?%s", u.Host, u.Path, u.RawQuery))
	if err != nil {
		return nil, err
	}
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	return sql.Open("mysql", config.FormatDSN())
}

// Bind writes a statement's ? placeholders as the database wants them.
func (db *DB) Bind(statement string) string {
	for n := 1; db.numbered && strings.Contains(statement, "?"); n++ {
		statement = strings.Replace(statement, "?", "$"+strconv.Itoa(n), 1)
	}
	return statement
}

// Close closes the store and the pool, and removes a temporary database.
func (db *DB) Close() error {
	var errs []error
	if db.Store != nil {
		errs = append(errs, db.Store.Close())
	}
	if db.DB != nil {
		errs = append(errs, db.DB.Close())
	}
	return errors.Join(append(errs, os.RemoveAll(db.tempDir))...)
}
