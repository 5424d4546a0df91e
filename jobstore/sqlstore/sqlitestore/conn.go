package sqlitestore

import (
	"context"
	"database/sql"

	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/dialect"
	"github.com/quartzite/quartzite/jobstore/sqlstore/internal/stdsql"
)

const maxPrepared = 256

// conn is a connection, or a caller's transaction, with its prepared statements.
type conn struct {
	stdsql.Conn
	prepared map[string]*sql.Stmt
}

func newConn(raw stdsql.Conn) *conn { return &conn{Conn: raw, prepared: map[string]*sql.Stmt{}} }

func (c *conn) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if statement, ok := c.prepared[query]; ok {
		return statement, nil
	}
	if len(c.prepared) == maxPrepared {
		c.forget()
	}
	statement, err := c.PrepareContext(ctx, query)
	if err == nil {
		c.prepared[query] = statement
	}
	return statement, err
}

func (c *conn) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	statement, err := c.prepare(ctx, query) //nolint:sqlclosecheck // forget closes it
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(ctx, args...)
}

func (c *conn) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := c.prepare(ctx, query) //nolint:sqlclosecheck // forget closes it
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

func (c *conn) forget() {
	for _, statement := range c.prepared {
		_ = statement.Close()
	}
	clear(c.prepared)
}

// discard closes the connection, and with it any transaction.
func (c *conn) discard() {
	c.forget()
	if raw, ok := c.Conn.(*sql.Conn); ok {
		stdsql.Discard(raw)
	}
	c.Conn = nil
}

// lender is where connections come from.
type lender interface {
	use(ctx context.Context, fn func(*conn) error) error
	close()
}

// borrowed takes a connection from an application's pool each time.
type borrowed struct{ db *sql.DB }

func (b borrowed) use(ctx context.Context, fn func(*conn) error) error {
	raw, err := b.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer raw.Close()
	c := newConn(raw)
	defer c.forget()
	return fn(c)
}

func (borrowed) close() {}

// kept holds on to the connections that it opens, and so to their prepared statements and page caches.
type kept struct {
	db   *sql.DB
	idle chan *conn
}

func newKept(db *sql.DB, size int) kept {
	k := kept{db: db, idle: make(chan *conn, size)}
	for range size {
		k.idle <- newConn(nil)
	}
	return k
}

func (k kept) use(ctx context.Context, fn func(*conn) error) error {
	select {
	case c := <-k.idle:
		defer func() { k.idle <- c }()
		if c.Conn == nil {
			if err := k.connect(ctx, c); err != nil {
				return err
			}
		}
		return fn(c)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (k kept) connect(ctx context.Context, c *conn) error {
	raw, err := k.db.Conn(ctx)
	if err != nil {
		return err
	}
	// The one writer gets most of the memory: another connection's write empties a reader's cache anyway.
	cache := "PRAGMA cache_size = -4096"
	if cap(k.idle) == 1 {
		cache = "PRAGMA cache_size = -32768"
	}
	c.Conn = raw
	err = whileBusy(ctx, writePoll, func() error {
		return stdsql.Script(raw)(context.WithoutCancel(ctx),
			cache, "PRAGMA synchronous = FULL", "PRAGMA temp_store = MEMORY", "PRAGMA wal_autocheckpoint = 4000",
			"PRAGMA journal_size_limit = 67108864")
	})
	if err != nil {
		c.discard()
	}
	return err
}

// close waits for the connections in use, unless that takes long.
func (k kept) close() {
	ctx, cancel := dialect.Cleanup(context.Background())
	defer cancel()
	for range cap(k.idle) {
		select {
		case c := <-k.idle:
			defer func() { k.idle <- c }()
			c.discard()
		case <-ctx.Done():
		}
	}
}
