// Package sqlitestore opens a store in a SQLite file, or in memory. It needs no cgo.
//
// Processes on one host can share a file. The store takes its time from Go, so it works inside a
// testing/synctest bubble, if it is opened and closed there.
package sqlitestore

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/quartzite/quartzite/jobstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/schema"
)

const (
	maxReaders = 4
	// There is no busy timeout: the store waits in Go, where a context can end the wait.
	connectionParams = "&_txlock=immediate&_pragma=busy_timeout(0)"
)

// Open opens the file at a path, which may be written as sqlite:PATH. It does not migrate, and only
// Migrate creates a file that is missing. The path :memory: stands for [OpenMemory].
func Open(ctx context.Context, path string, options ...sqlstore.Option) (*sqlstore.Store, error) {
	if rest, ok := strings.CutPrefix(path, "sqlite:"); ok {
		path = strings.TrimPrefix(rest, "//")
	}
	switch {
	case path == ":memory:":
		return OpenMemory(ctx, options...)
	case path == "":
		return nil, errors.New("the SQLite path is empty: use sqlite:PATH")
	case strings.Contains(path, "?"):
		return nil, errors.New("a SQLite path takes no ?parameters: to set any, open the database yourself and use FromDB")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return open(options, func(settings dialect.Settings) (dialect.Backend, error) {
		db, err := sql.Open("sqlite", fileURI(path, "rw"))
		if err != nil {
			return nil, err
		}
		b := newBackend(settings, db)
		b.path, b.ownsDB = path, true
		b.writer, b.readers = newKept(db, 1), newKept(db, min(maxReaders, settings.MaxConns-1))
		if err := b.Check(ctx); err != nil && !errors.Is(err, jobstore.ErrNotMigrated) {
			return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), b.Close())
		}
		return b, nil
	})
}

func fileURI(path, mode string) string {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=" + mode + connectionParams}
	return uri.String()
}

// OpenMemory opens an empty database that lasts until the store is closed, and holds up to 1 GiB.
// It does not migrate. It has one connection, so reads wait for a write in progress.
func OpenMemory(ctx context.Context, options ...sqlstore.Option) (*sqlstore.Store, error) {
	return open(options, func(settings dialect.Settings) (dialect.Backend, error) {
		// Unlike :memory:, a named database can be reached by the connection that migrates it.
		db, err := sql.Open("sqlite", "file:/"+rand.Text()+"?vfs=memdb"+connectionParams)
		if err != nil {
			return nil, err
		}
		b := newBackend(settings, db)
		b.ownsDB, b.writer = true, newKept(db, 1)
		b.readers = b.writer
		if err := b.Check(ctx); err != nil {
			return nil, errors.Join(err, b.Close())
		}
		return b, nil
	})
}

// FromDB makes a store of an application's modernc.org/sqlite pool. It changes none of the pool's
// settings: use WAL mode and a busy timeout. Check-ins share the pool.
func FromDB(db *sql.DB, options ...sqlstore.Option) (*sqlstore.Store, error) {
	if db == nil {
		return nil, errors.New("the *sql.DB is nil")
	}
	return open(options, func(settings dialect.Settings) (dialect.Backend, error) { return newBackend(settings, db), nil })
}

func open(options []sqlstore.Option, connect func(dialect.Settings) (dialect.Backend, error)) (*sqlstore.Store, error) {
	return sqlstore.New(dialect.Opener{Database: schema.SQLite, Open: connect}, options...)
}

// Tx wraps an application's transaction, for the store to work in. From the store's first write until
// that transaction ends, nothing else can write to the database.
func Tx(tx *sql.Tx) jobstore.CallerTx { return callerTx{tx} }

type callerTx struct{ tx *sql.Tx }

func (callerTx) Database() string { return string(schema.SQLite) }
